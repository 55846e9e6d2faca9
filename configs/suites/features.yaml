version: 1
name: features
description: Every pair of the layouts, masks, cache formats, cache steps and modes of serving
implementations: [fused, splitkv, decomposed]
x-every-input: &every-input [normal, peaked, offset, outlier, ramp, needle, telescope, telescope-low]
x-caches: &caches [same, int8, fp8-e4m3, fp8-e5m2, fp8-e4m3-fnuz, fp8-e5m2-fnuz, q8_0, q4_0]
matrices:
  - name: layouts
    coverage: pairwise
    batch: [1, 4]
    q_len: [1, 19, same]
    kv_len: [70, 300]
    lengths: [equal, ragged, mixed, with-empty]
    shared_prefix: [none, 40]
    kv_heads: [1, 2]
    dtype: [fp32, fp16, bf16]
    layout: [dense, right-padded, left-padded, packed, paged]
    page_size: [1, 3, 16, 256]
    q_order: [bhsd, bshd]
    k_order: [bhsd, bshd]
    v_order: [bhsd, bshd]
    out_order: [bhsd, bshd]
    fused_qkv: [false, true]
    kv_broadcast: [false, true]
    misalign: [0, 1]
    row_gap: [0, 8]
    seed: [0..2]
  # Apart, since most kernels decline a mode, and with it every option in the case.
  - name: modes
    coverage: pairwise
    batch: 4
    q_len: [1, 19, same]
    kv_len: [70, 300]
    lengths: [equal, ragged, mixed, with-empty]
    kv_heads: [1, 2]
    dtype: [fp32, fp16, bf16]
    layout: [dense, right-padded, left-padded, packed, paged]
    mode: [eager, stream, graph]
  - name: masks-and-scores
    coverage: pairwise
    batch: 2
    q_len: [1, 33, same, 90]
    kv_len: [65, 200]
    kv_heads: 2
    v_head_dim: [same, 32, 96]
    dtype: [fp32, fp16, bf16]
    layout: [dense, left-padded, paged]
    causal: [true, false]
    align: [bottom-right, top-left]
    window: [none, 20]
    window_right: [none, 0, 7]
    chunk: [none, 48]
    softcap: [none, 1, 30]
    alibi: [false, true]
    sinks: [false, true]
    lse: [false, true]
    splits: [auto, 3]
    inputs: *every-input
  - name: mask-tensors
    coverage: pairwise
    batch: 2
    q_len: [1, 33]
    kv_len: [65, 600]
    kv_heads: 2
    dtype: [fp32, fp16, bf16]
    layout: [dense, packed]
    causal: [true, false]
    mask: [boolean, additive]
    mask_dtype: [fp32, fp16, bf16]
    mask_shape: [k, bk, hk, qk, bhk, bqk, hqk, bhqk]
    masked_rows: [false, true]
    softcap: [none, 1]
    lse: [false, true]
    inputs: [normal, telescope, telescope-low]
  - name: nan
    q_len: [1, 40]
    kv_len: 100
    kv_heads: 2
    window: [none, 30]
    nan: [q, k, v]
    inputs: normal
  - name: caches
    coverage: pairwise
    batch: 2
    q_len: [1, 17]
    kv_len: [100, 3k]
    kv_heads: 2
    head_dim: [64, 96]
    dtype: [fp32, fp16, bf16]
    kv_dtype: *caches
    kv_scale: [tensor, head, block]
    layout: [dense, paged]
    inputs: *every-input
  - name: cache-steps
    coverage: pairwise
    operator: cached-attention
    batch: [1, 3]
    kv_len: [1, 30, 70]
    prompt_window: [none, 80]
    q_len: [2, 17]
    chunks: [0, 2]
    decodes: [1, 2]
    kv_heads: [1, 4]
    dtype: [fp32, fp16, bf16]
    kv_dtype: [same, int8, fp8-e4m3, fp8-e4m3-fnuz]
    kv_scale: [tensor, head]
    layout: [dense, right-padded, paged]
    rope: [none, half, interleaved]
    rope_dim: [same, 16]
    window: [none, 24]
    sinks: [false, true]
    inputs: [normal, telescope]
