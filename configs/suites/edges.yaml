version: 1
name: edges
description: The edges of tiles, pages, grids and integer widths; the largest cases take over 16 GiB
implementations: [fused, splitkv]
matrices:
  - name: key-tiles
    q_len: [1, 64]
    kv_len: [63..65, 127..129, 255..257, 511..513]
    heads: 2
    causal: false
    softcap: [none, 1]
    inputs: [normal, telescope-low]
  - name: query-tiles
    q_len: [15..17, 31..33, 63..66, 127..129]
    kv_len: 256
    heads: 2
    kv_heads: 1
    align: [bottom-right, top-left]
    kv_broadcast: [false, true]
  - name: more-queries-than-keys
    q_len: [65, 66, 301]
    kv_len: 64
    kv_heads: 2
    causal: [true, false]
    window: [none, 1]
    q_order: bshd
    inputs: normal
  - name: log-sum-exp
    batch: 2
    q_len: [1, 300]
    kv_len: 200
    kv_heads: 2
    alibi: [false, true]
    layout: [dense, paged]
    page_size: 256
    lse: true
    inputs: peaked
  - name: leading-tiles-masked
    q_len: same
    kv_len: [140, 530, 1100]
    heads: 1
    dtype: [fp32, bf16]
    window: [10, 64, 65]
  - name: pages
    batch: 2
    kv_len: [1, 15..17, 255..257, 513]
    kv_heads: 2
    layout: paged
    page_size: [1, 2, 16, 17, 256]
  # A page holds 2^11 elements, so these pass page 65,535, 2^31 elements (4 GiB) and 2^32 elements.
  - name: high-pages
    q_len: [1, 17]
    kv_len: 200
    kv_heads: 2
    layout: paged
    first_page: [65530, 1048570, 2097146]
  # The last key starts below element 2^30, just below 2^31, and past 2^31.
  - name: wide-strides
    q_len: [1, 256]
    kv_len: 4k
    heads: 1
    dtype: bf16
    causal: false
    row_gap: [262080, 524288, 589760]
  # The same limit, passed from one head or sequence to the next and not within one.
  - name: far-heads
    batch: [1, 3]
    q_len: [1, 256]
    kv_len: 1k
    heads: [1, 3]
    dtype: bf16
    causal: false
    row_gap: 1048576
    inputs: normal
    exclude:
      - {batch: 1, heads: 1}
      - {batch: 3, heads: 3}
  - name: odd-head-sizes
    q_len: [1, 70]
    kv_len: 130
    heads: 2
    head_dim: [8, 17, 20, 24, 40, 72, 100, 136, 200, 248]
    causal: false
    inputs: normal
  - name: misaligned
    q_len: same
    kv_len: 70
    dtype: bf16
    causal: false
    misalign: [8, 4, 1]
    inputs: normal
  - name: mask-formats
    q_len: 33
    kv_len: 64
    causal: false
    mask: [boolean, additive]
    mask_dtype: [same, fp32]
    masked_rows: [false, true]
    inputs: normal
  - name: many-sequences
    batch: [65535, 65536, 65537]
    q_len: same
    kv_len: 2
    heads: 1
    head_dim: 32
  - name: many-heads
    q_len: same
    kv_len: 10
    heads: [65535, 65536, 65537]
    head_dim: 16
  - name: broadcast-heads
    batch: 2
    kv_len: 100
    heads: [64, 65, 71]
    kv_heads: 1
    kv_broadcast: [false, true]
  - name: long-keys
    kv_len: [32767..32769, 65535..65537, 1M]
    heads: 2
    kv_heads: 1
  # Sums that grow show an accumulator that truncates. Add `--fail-on drift`.
  - name: long-sums
    kv_len: [4k, 128k, 1M]
    heads: 2
    q_len: [1, 64]
    dtype: [fp16, bf16]
    causal: false
    inputs: offset
  - name: large-mask
    q_len: same
    kv_len: [46341, 65537]
    heads: 1
    dtype: bf16
    causal: false
    mask: additive
    inputs: normal
