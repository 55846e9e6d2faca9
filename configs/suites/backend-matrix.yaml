# GPT-OSS gave readable text on one back end of an engine, and random text on the others. Name each
# back end with --impl. The modes stream and graph need a GPU.
version: 1
name: backend-matrix
description: Paged caches with sinks, on each implementation in each execution mode
implementations: [fused, splitkv, decomposed]
exclude:
  - {window: 128, kv_len: 1..128}   # it would hide no key
matrices:
  - name: decode
    model: gpt-oss-20b
    tp: [1, 8]
    batch: [1, 4]
    kv_len: [65, 200, 4k, 32k]
    dtype: bf16
    window: [none, 128]
    sinks: true
    layout: paged
    page_size: 64
    mode: [eager, stream, graph]
  - name: prefill-and-mixed
    model: gpt-oss-20b
    tp: 8
    batch: 3
    q_len: [33, same]
    kv_len: [130, 1k]
    lengths: [ragged, mixed]
    dtype: bf16
    window: [none, 128]
    sinks: true
    layout: paged
    page_size: 64
    mode: [eager, stream, graph]
