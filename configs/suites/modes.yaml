version: 1
name: modes
description: Each layout on a second stream and in a replayed graph; needs a GPU
implementations: [fused, splitkv]
matrices:
  - name: dense
    q_len: [1, same]
    kv_len: [300, 3k]
    kv_heads: 2
    dtype: bf16
    mode: [eager, stream, graph]
  - name: ragged
    batch: 3
    q_len: [1, same]
    kv_len: 300
    kv_heads: 2
    layout: [right-padded, left-padded, packed, paged]
    page_size: 256
    inputs: normal
    mode: [eager, stream, graph]
  - name: window-and-sinks
    batch: 2
    q_len: [1, 33]
    kv_len: 300
    kv_heads: 1
    dtype: bf16
    window: 128
    sinks: [false, true]
    inputs: normal
    mode: [eager, stream, graph]
  - name: masks
    batch: 2
    q_len: 33
    kv_len: 300
    causal: false
    mask: [boolean, additive]
    inputs: normal
    mode: [eager, stream, graph]
