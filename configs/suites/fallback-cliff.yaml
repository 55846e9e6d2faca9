# Flash attention on a Radeon raised no error, but the CPU seemed to do the work. These are the
# options on which libraries leave their quick path. Run it with --fail-on slow.
version: 1
name: fallback-cliff
description: Cost along length, head size and cache format, to find a slow or host-side fallback
implementations: [fused, splitkv]
matrices:
  - name: length
    q_len: [1, 64]
    kv_len: [256..64k*2]
    heads: 8
    kv_heads: 2
    head_dim: 128
    inputs: normal
  - name: head-size
    q_len: [1, 64]
    kv_len: [1k, 16k]
    heads: 8
    kv_heads: 2
    head_dim: [64, 80, 96, 112, 128, 256]
    inputs: normal
  - name: cache-format
    q_len: [1, 64]
    kv_len: [1k, 16k]
    heads: 8
    kv_heads: 2
    head_dim: 128
    kv_dtype: [same, q8_0, q4_0]
    softcap: [none, 2]
    inputs: normal
  - name: long
    kv_len: [1k, 16k, 128k]
    heads: 8
    kv_heads: 2
    head_dim: 128
    kv_dtype: [same, q8_0, q4_0]
    inputs: telescope
  - name: batch
    batch: [1..32*2]
    kv_len: 1k
    heads: 8
    kv_heads: 2
    head_dim: 128
    inputs: normal
