# A server that is healthy, and wrong past a length: DeepSeek-V4-Flash on eight gfx942 ranks found
# its needles at 3,611 tokens and none from 5,294 on. In between, the indexer's rows pass 1,024.
version: 1
name: sparse-long-context
description: DeepSeek's indexer, top-k and sparse attention, each alone and chained, up to 1M tokens
implementations: [sparse]
x-stages: &stages [indexer, top-k, sparse-attention, sparse-chain]
matrices:
  - name: v4-decode
    model: deepseek-v4-flash
    operator: *stages
    tp: 8
    kv_len: [3, 1913, 3611, 4099, 4100, 5294, 10411, 20k, 131076, 506k]
    dtype: bf16
    window: 128
    sinks: true
    index_fp8: fnuz       # as on gfx942, where the compressed cache stays OCP
    window_fp8: fnuz
    layout: paged
    page_size: 64
  - name: v4-prefill
    model: deepseek-v4-flash
    operator: *stages
    tp: 8
    q_len: same
    kv_len: [5, 130, 2052, 5294]
    dtype: bf16
    window: 128
    sinks: true
    index_fp8: fnuz
    window_fp8: fnuz
    page_size: 64
  - name: first-row-left-out    # of a prefill in small: 16 rows are all selected, and 17 are not
    operator: sparse-chain
    record: v4
    compress_ratio: 4
    top_k: 16
    q_len: same
    kv_len: [67..69, 72]
    window: 8
    sinks: true
  - name: v4-chunked-prefill
    model: deepseek-v4-flash
    operator: *stages
    tp: 8
    q_len: [3, 130]
    kv_len: [4101, 20k, 160k]
    dtype: bf16
    window: 128
    sinks: true
    page_size: 64
  - name: v3.2
    model: deepseek-v3.2
    operator: *stages
    tp: 8
    q_len: [1, 33]
    kv_len: [2047, 2049, 4097, 160k]
    dtype: bf16
    layout: paged
    page_size: 64
  - name: a-million-tokens
    model: deepseek-v4-pro
    operator: *stages
    tp: 8
    kv_len: 1M
    dtype: bf16
    window: 128
    sinks: true
    layout: paged
    page_size: 256
  - name: encodings
    operator: [indexer, sparse-attention]
    record: [v3.2, v4]
    kv_len: 600
    top_k: 128
    window: 32
    index_fp8: [ocp, fnuz]
    cache_fp8: [ocp, fnuz]
    window_fp8: [ocp, fnuz]
  - name: heads-on-a-rank
    model: [deepseek-v4-flash, deepseek-v4-pro]
    operator: sparse-attention
    tp: [1, 4, 16, 64]
    kv_len: 5294
    dtype: bf16
    window: 128
    sinks: true
  - name: splits
    model: deepseek-v4-flash
    operator: [indexer, sparse-attention]
    tp: 8
    kv_len: [40, 16388]
    window: 128
    sinks: true
    lse: true
    splits: [1, 7, 64]
  - name: batches
    operator: *stages
    record: v4
    compress_ratio: 4
    top_k: 64
    batch: 5
    q_len: 3
    kv_len: [700, 20k]
    lengths: [mixed, with-empty]
    window: 16
    layout: [packed, paged]
  - name: padded-lists
    operator: sparse-attention
    record: [v3.2, v4]
    q_len: 2
    kv_len: [1, 100, 5k]
    top_k: 256
    holes: true
    lse: true
    inputs: [peaked, telescope, telescope-low]
  - name: layers-without-an-indexer
    model: deepseek-v4-flash
    operator: sparse-attention
    tp: 8
    q_len: [1, 5]
    kv_len: [127, 129, 160k]
    compress_ratio: [none, 128]
    top_k: all
    dtype: bf16
    window: 128
    sinks: true
  - name: hard-selections
    operator: top-k
    q_len: 4
    kv_len: [514, 20k, 160k]
    top_k: [512, 2048]
    inputs: [offset, ramp]
  - name: high-in-the-pool    # page ids pass 65,535, and each cache's offsets pass 4 GiB
    model: deepseek-v4-flash
    operator: [indexer, sparse-attention]
    tp: 8
    kv_len: 5294
    dtype: bf16
    layout: paged
    page_size: [64, 256]
    first_page: 128k
    exclude:
      - {operator: indexer, page_size: 64}
      - {operator: sparse-attention, page_size: 256}
