# The kinds of fault that ggml and ONNX Runtime have shipped. Every matrix is a full product on a
# layout that nearly any library takes, so that no pair of options is lost to a declined third.
version: 1
name: masks-and-sums
description: Softcap with every way to hide a key, rows that see none, and long sums
implementations: [fused, splitkv]
x-few-and-many-queries: &queries [1, 8, 64]   # libraries choose their kernel by the count
matrices:
  # A cap turns -inf into a finite score, so it must come before whatever hides a key.
  - name: cap-and-tile-tail
    q_len: *queries
    kv_len: [31, 64, 65, 129, 513]
    heads: 2
    dtype: [fp32, fp16, bf16]
    causal: false
    softcap: 1
    inputs: [normal, telescope-low]
  - name: cap-and-mask
    q_len: *queries
    kv_len: 130
    heads: 2
    dtype: [fp32, fp16, bf16]
    causal: false
    mask: [additive, boolean]
    softcap: 1
    inputs: normal
  - name: cap-and-position
    batch: 2
    q_len: [1, 8, same]
    kv_len: 70
    heads: 2
    dtype: [fp32, fp16, bf16]
    layout: [dense, right-padded]
    window: [none, 20]
    softcap: 1
    inputs: normal
  - name: rows-hidden-by-mask
    q_len: *queries
    kv_len: [8, 600]
    heads: 2
    dtype: [fp32, fp16, bf16]
    causal: false
    mask: [additive, boolean]
    masked_rows: true
    inputs: normal
  - name: rows-before-the-first-key
    q_len: [9, 70]
    kv_len: 5
    heads: 2
    dtype: [fp32, fp16, bf16]
    inputs: normal
  # The maximum of a NaN and a tile's -inf padding may be -inf, as if the row saw no key.
  - name: nan-and-tile-tail
    q_len: *queries
    kv_len: [5, 64]
    heads: 2
    dtype: [fp32, fp16, bf16]
    causal: false
    nan: q
    inputs: normal
  # Where all values have one sign, a narrow accumulator stops growing.
  - name: long-sums
    q_len: *queries
    kv_len: [256, 4k, 16k, 128k]
    heads: 1
    dtype: [fp32, fp16, bf16]
    inputs: offset
    exclude:
      - {q_len: [8, 64], kv_len: 128k}
