version: 1
name: nightly
description: All of pr, and every generator at more lengths and head sizes; minutes on a GPU
implementations: [fused, splitkv, sparse, merge-states, cache-write, gradients, torch-flash, torch-efficient, torch-cudnn, torch-math]
include: [pr]
order: short-first
x-every-input: &every-input [normal, peaked, offset, outlier, ramp, needle, telescope, telescope-low]
matrices:
  - name: prefill-tile-edges
    q_len: same
    kv_len: [1, 2, 15..17, 63..65, 127..129, 255..257, 1000]
    head_dim: [64, 128]
    dtype: [fp32, fp16, bf16]
    causal: [true, false]
  - name: head-sizes
    q_len: [1, same]
    kv_len: 333
    kv_heads: [1, 4]
    head_dim: [32, 48, 64, 80, 96, 128, 160, 192, 256]
    dtype: [fp32, fp16, bf16]
  - name: decode
    kv_len: [3, 129, 1k, 4097, 32k, 128k]
    heads: 8
    kv_heads: 2
    head_dim: [64, 128]
    dtype: [fp32, fp16, bf16]
    inputs: *every-input
  - name: chunked-prefill
    q_len: [7, 65, 512]
    kv_len: [513, 8k]
    kv_heads: 2
    dtype: [fp16, bf16]
    window: [none, 128]
    inputs: *every-input
  - name: prefill-inputs
    q_len: same
    kv_len: [200, 2k]
    heads: 2
    head_dim: [64, 128]
    dtype: [fp32, fp16, bf16]
    scale: [auto, 0.03]
    inputs: *every-input
  - name: long-prefill
    q_len: same
    kv_len: [8k, 32k, 128k]
    heads: 2
    kv_heads: 1
    dtype: [fp16, bf16]
  - name: long-chunk
    q_len: 256
    kv_len: [65537, 128k]
    kv_heads: 1
    head_dim: 128
    dtype: [fp16, bf16]
    window: [none, 4k]
  - name: windows
    q_len: [1, same]
    kv_len: [127, 129, 1100]
    heads: 2
    dtype: [fp32, bf16]
    causal: [true, false]
    window: [1, 10, 128]
  - name: sinks
    q_len: [1, 33]
    kv_len: [33, 1k, 128k]
    heads: 8
    kv_heads: 1
    dtype: [fp16, bf16]
    window: [none, 128]
    sinks: true
    inputs: [normal, peaked, telescope, telescope-low]
  - name: ragged
    batch: [2, 5]
    q_len: [1, 19, same]
    kv_len: [130, 1500]
    kv_heads: 2
    dtype: [fp16, bf16]
    window: [none, 100]
    layout: [right-padded, left-padded, packed, paged]
  - name: splits
    q_len: [1, 4]
    kv_len: [5, 1025, 128k]
    kv_heads: 1
    dtype: [fp32, fp16]
    sinks: [false, true]
    splits: [1, 2, 7, 64]
  - name: models
    model: [gpt-oss-20b, llama-3-8b, qwen2.5-7b, gemma-2-9b, phi-2, phi-3-mini, falcon-7b]
    batch: 2
    q_len: [1, same]
    kv_len: [600, 16k]
    dtype: bf16
    seed: [0, 1]
    exclude:
      - {q_len: same, kv_len: 16k}
