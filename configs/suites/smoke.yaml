version: 1
name: smoke
description: A little of every axis; seconds on a CPU
implementations: [fused, splitkv, cpu]
matrices:
  - name: prefill
    q_len: same
    kv_len: [1, 65, 129]
    heads: 2
    dtype: [fp32, fp16, bf16]
    causal: [true, false]
  - name: chunked-prefill
    q_len: 17
    kv_len: 200
    kv_heads: [1, 2]
    window: [none, 48]
    sinks: [false, true]
  - name: decode
    kv_len: [1, 127..129, 4k]
    kv_heads: 2
    dtype: bf16
    splits: [auto, 7]
  - name: ragged
    batch: 3
    q_len: [1, same]
    kv_len: 70
    heads: 2
    kv_heads: 1
    layout: [right-padded, left-padded, packed, paged]
  - name: head-sizes
    q_len: 5
    kv_len: 100
    heads: 2
    head_dim: [32, 80, 96, 128, 256]
    scale: [auto, 0.05]
    exclude:
      - {scale: 0.05, inputs: telescope}   # its weights are 1 or 0 at any scale
  - name: inputs
    q_len: 9
    kv_len: 300
    heads: 2
    dtype: [fp16, fp32]
    inputs: [normal, peaked, offset, outlier, ramp, needle, telescope, telescope-low]
