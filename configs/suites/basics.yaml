# A part of `pr`, so no case may be changed or removed. One that is added may push another out of
# the quick part, so add it to `pr`.
version: 1
name: basics
description: Tile edges, head sizes, lengths and layouts with few options; a part of pr
implementations: [fused, splitkv]
matrices:
  - name: prefill-tile-edges
    q_len: same
    kv_len: [1, 17, 63..65, 127..129, 257, 1100]
    heads: 2
    head_dim: [64, 128]
    dtype: [fp16, bf16]
    causal: [true, false]
  - name: head-sizes
    q_len: [1, same]
    kv_len: 333
    kv_heads: 2
    head_dim: [32, 64, 80, 96, 128, 192, 256]
    dtype: [fp32, fp16, bf16]
  - name: decode
    kv_len: [1, 127..129, 1k, 4095..4097, 20k, 65537, 128k]
    heads: 8
    kv_heads: 2
    head_dim: [64, 128]
    dtype: [fp16, bf16]
  - name: chunked-prefill
    q_len: [7, 65, 129]
    kv_len: [256, 8k]
    kv_heads: [1, 4]
    dtype: [fp16, bf16]
    window: [none, 128]
  - name: long-prefill
    q_len: same
    kv_len: [4097, 16k]
    heads: 2
    kv_heads: 1
    dtype: [fp16, bf16]
  - name: windows
    q_len: [1, same]
    kv_len: [129, 1100]
    heads: 2
    dtype: [fp32, bf16]
    window: [1, 10, 128]
  - name: sinks
    q_len: [1, 33]
    kv_len: [33, 5k]
    heads: 8
    kv_heads: 1
    dtype: [fp16, bf16]
    window: [none, 128]
    sinks: true
    inputs: [normal, telescope, telescope-low]
    exclude:
      - {window: 128, kv_len: 33}
  - name: ragged
    batch: 3
    q_len: [1, 19, same]
    kv_len: [130, 700]
    kv_heads: 2
    dtype: [fp16, bf16]
    window: [none, 100]
    layout: [right-padded, left-padded, packed, paged]
  - name: page-sizes
    batch: 2
    kv_len: [257, 5k]
    kv_heads: 2
    dtype: bf16
    layout: paged
    page_size: [1, 16, 64, 256]
  - name: splits
    q_len: [1, 4]
    kv_len: [5, 1025, 32k]
    kv_heads: 1
    sinks: [false, true]
    splits: [1, 2, 7, 64]
  - name: hard-inputs
    q_len: [1, 65]
    kv_len: [300, 8k]
    heads: 2
    dtype: [fp16, bf16]
    scale: [auto, 0.03]
    inputs: [peaked, offset, outlier, ramp, needle]
    exclude:
      - {scale: 0.03, inputs: [offset, needle]}
  - name: models
    model: [gpt-oss-20b, llama-3-8b, qwen2.5-7b, gemma-2-9b, phi-3-mini, falcon-7b]
    batch: 2
    q_len: [1, 16]
    kv_len: 2500
    dtype: bf16
