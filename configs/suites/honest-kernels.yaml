# What `attndiff selftest` counts false alarms on. It has few shapes and many inputs, since some
# libraries compile each shape.
version: 1
name: honest-kernels
description: Over 20,000 results on a GPU, on which selftest counts false alarms
implementations: [fused, splitkv, decomposed, torch-flash, torch-efficient, torch-cudnn, torch-math]
x-every-input: &every-input [normal, peaked, offset, outlier, ramp, needle, telescope, telescope-low, wide, steep, long-tail]
x-some-inputs: &some-inputs [normal, ramp, telescope, telescope-low]
matrices:
  - name: short
    q_len: [1, same]
    kv_len: [3, 17, 64, 129, 255, 333]
    kv_heads: 2
    head_dim: [64, 128]
    dtype: [fp16, bf16]
    inputs: *every-input
    seed: 0..2
  - name: long
    kv_len: [32769, 50000, 128k]
    kv_heads: 2
    head_dim: [64, 128]
    dtype: [fp16, bf16]
    inputs: *every-input
    seed: 0..2
  - name: million
    kv_len: 1M
    kv_heads: 2
    dtype: [fp16, bf16]
    seed: 0..1
  - name: padded
    batch: 3
    q_len: [1, 19]
    kv_len: 300
    kv_heads: 2
    dtype: [fp32, fp16, bf16]
    window: [none, 100]
    layout: [right-padded, left-padded]
    inputs: *every-input
    seed: 0..1
  - name: serving
    batch: 2
    q_len: [1, 19]
    kv_len: [130, 700]
    kv_heads: 2
    dtype: [fp16, bf16]
    kv_dtype: [same, fp8-e4m3, int8]
    sinks: [false, true]
    layout: [packed, paged]
    splits: [auto, 7]
    inputs: *some-inputs
    seed: 0..1
  - name: scores
    q_len: [1, 19]
    kv_len: 200
    kv_heads: 2
    dtype: [fp32, bf16]
    softcap: [none, 2]
    alibi: [false, drawn]
    mask: [none, boolean, additive]
    lse: true
    inputs: *some-inputs
    seed: 0..2
  - name: long-serving
    q_len: [1, 4]
    kv_len: 40000
    kv_heads: 1
    dtype: [fp16, bf16]
    sinks: true
    layout: paged
    splits: [auto, 64]
    mode: [eager, graph]
    inputs: *some-inputs
    seed: 0..1
  - name: cache-steps
    operator: cached-attention
    kv_len: [5, 22]
    prompt_window: 32
    decodes: 1
    kv_heads: 2
    rope: half
    layout: [dense, paged]
    refuse: [none, padded-after-past, past-capacity]
  - name: rotated-steps
    operator: cached-attention
    batch: 2
    kv_len: 40
    decodes: 1
    kv_heads: 2
    dtype: [fp16, bf16]
    kv_dtype: [same, int8, fp8-e4m3]
    rope: [half, interleaved]
    layout: paged
    inputs: *every-input
