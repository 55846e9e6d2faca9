version: 1
name: sparse-decode
description: One rank's decode of DeepSeek-V4-Flash, stage by stage and chained; made for bisect
implementations: [sparse]
matrices:
  - name: decode
    model: deepseek-v4-flash
    operator: [indexer, top-k, sparse-attention, sparse-chain]
    tp: 8
    kv_len: [1k..1M*4]
    dtype: bf16
    window: 128
    sinks: true
    index_fp8: fnuz
    window_fp8: fnuz
    layout: paged
    page_size: 64
