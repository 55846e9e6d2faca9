# Baselines are compared with this suite case by case. Cases may be added to it, but one that is
# changed or removed is lost coverage in every stored baseline. So leave each pairwise or sampled
# matrix as it is, since any edit draws other cases, and add a new one.
version: 1
name: pr
description: The fixed gate for pull requests, with every axis and operator; about a minute on a GPU
implementations: [fused, splitkv, sparse, merge-states, cache-write, gradients]
include: [basics]
order: short-first
impossible: skip

# The bases: plain calls that a narrow kernel takes. Each has its own length, and none is a
# multiple of a tile.
models:
  prefill-64: {batch: 2, q_len: same, kv_len: 83, heads: 2}
  prefill-128: {q_len: same, kv_len: 131, heads: 2, head_dim: 128}
  chunk-64: {q_len: 37, kv_len: 150, heads: 3}
  chunk-128: {batch: 2, q_len: 5, kv_len: 193, heads: 2, head_dim: 128}
  decode-64: {batch: 2, kv_len: 203, heads: 3}
  decode-128: {kv_len: 290, heads: 4, head_dim: 128}
  right-64: {layout: right-padded, batch: 3, q_len: same, kv_len: 70, heads: 2}
  right-128: {layout: right-padded, batch: 3, q_len: 9, kv_len: 139, heads: 2, head_dim: 128}
  right-decode: {layout: right-padded, batch: 3, kv_len: 171, heads: 4, kv_heads: 2}
  left-64: {layout: left-padded, batch: 3, q_len: 11, kv_len: 133, heads: 2}
  left-128: {layout: left-padded, batch: 2, q_len: same, kv_len: 67, heads: 2, head_dim: 128}
  left-decode: {layout: left-padded, batch: 3, kv_len: 158, heads: 2, head_dim: 128}
  packed-64: {layout: packed, batch: 3, q_len: same, kv_len: 77, heads: 4, kv_heads: 2}
  packed-128: {layout: packed, batch: 3, q_len: 21, kv_len: 145, heads: 2, head_dim: 128}
  paged-decode-64: {layout: paged, batch: 3, kv_len: 211, heads: 4, kv_heads: 2}
  paged-decode-128: {layout: paged, batch: 2, kv_len: 301, heads: 8, kv_heads: 2, head_dim: 128, page_size: 256}
  paged-extend-64: {layout: paged, batch: 2, q_len: 19, kv_len: 270, heads: 4, kv_heads: 2, page_size: 256}
  paged-extend-128: {layout: paged, batch: 3, q_len: 7, kv_len: 141, heads: 4, kv_heads: 2, head_dim: 128}
  mla-prefill: {q_len: same, kv_len: 73, heads: 2, head_dim: 192, v_head_dim: 128}
  mla-decode: {layout: paged, batch: 2, kv_len: 101, heads: 16, kv_heads: 1, head_dim: 576, v_head_dim: 512, page_size: 64}

  long-prefill: {q_len: same, kv_len: 1090, heads: 2, kv_heads: 1}
  long-packed: {layout: packed, batch: 2, q_len: same, kv_len: 1061, heads: 1, head_dim: 128}
  long-chunk: {q_len: 70, kv_len: 4230, heads: 1, head_dim: 128}
  long-decode: {kv_len: 8300, heads: 2}
  long-right: {layout: right-padded, batch: 2, q_len: 3, kv_len: 4150, heads: 2, kv_heads: 1}
  long-left: {layout: left-padded, batch: 2, kv_len: 4507, heads: 2, kv_heads: 1, head_dim: 128}
  long-paged-decode: {layout: paged, batch: 2, kv_len: 8450, heads: 4, kv_heads: 1, head_dim: 128}
  long-paged-extend: {layout: paged, batch: 2, q_len: 18, kv_len: 4360, heads: 2, kv_heads: 1, page_size: 256}

  step-dense: {operator: cached-attention, kv_len: 35, decodes: 2, heads: 2, head_dim: 128}
  step-padded: {operator: cached-attention, layout: right-padded, batch: 3, kv_len: 31, q_len: 5, chunks: 1, decodes: 1, kv_heads: 2}
  step-paged: {operator: cached-attention, layout: paged, batch: 2, kv_len: 47, decodes: 2, kv_heads: 2}
  step-window: {operator: cached-attention, kv_len: 29, prompt_window: 48, padding: 48, decodes: 1, kv_heads: 2}

x-lists:
  - &prefills [prefill-64, prefill-128, right-64, left-128, packed-64, mla-prefill]
  - &chunks [chunk-64, chunk-128, right-128, left-64, packed-128, paged-extend-64, paged-extend-128]
  - &decodes [decode-64, decode-128, right-decode, left-decode, paged-decode-64, paged-decode-128, mla-decode]
  - &bases [*prefills, *chunks, *decodes]
  - &even [prefill-64, chunk-128, decode-64, right-128, right-decode, left-64, packed-128, paged-decode-128, paged-extend-64, mla-prefill]
  - &odd [prefill-128, chunk-64, decode-128, right-64, left-128, left-decode, packed-64, paged-decode-64, paged-extend-128, mla-decode]
  - &long-even [long-prefill, long-chunk, long-left, long-paged-extend]
  - &long-odd [long-packed, long-decode, long-right, long-paged-decode]
  - &steps [step-dense, step-padded, step-paged, step-window]
  - &layouts [dense, right-padded, left-padded, packed, paged]
  - &ragged [right-padded, left-padded, packed, paged]
  - &halves [fp16, bf16]
  - &floats [fp32, fp16, bf16]
  - &bytes [int8, fp8-e4m3, fp8-e5m2, fp8-e4m3-fnuz, fp8-e5m2-fnuz]
  - &stages [indexer, top-k, sparse-attention, sparse-chain]

# At these lengths `normal` shows a single key, so the short cases need no second generator.
x-ways:
  - &on-every-base {model: *bases, causal: [true, false], dtype: *halves, inputs: normal}
  - &one-dtype-a-base
    <<: *on-every-base
    exclude: [{model: *even, dtype: bf16}, {model: *odd, dtype: fp16}]
  - &one-case-a-base {<<: *on-every-base, coverage: pairwise}
  - &on-half-the-bases {<<: *one-case-a-base, model: *even}
  - &on-the-other-half {<<: *one-case-a-base, model: *odd}
  - &on-long-bases
    model: [*long-even, *long-odd]
    dtype: *halves
    exclude:
      - {model: *long-even, dtype: fp16, inputs: normal}
      - {model: *long-even, dtype: bf16, inputs: telescope}
      - {model: *long-odd, dtype: bf16, inputs: normal}
      - {model: *long-odd, dtype: fp16, inputs: telescope}
  - &once-on-long-bases {model: [*long-even, *long-odd], dtype: *halves, inputs: normal, coverage: pairwise}
  - &on-steps {model: *steps, dtype: *halves, inputs: normal}

matrices:
  # Each option alone on each base.
  - {name: plain, <<: *on-every-base, dtype: *floats}
  - {name: plain-telescope, <<: *one-dtype-a-base, inputs: [telescope, telescope-low]}
  - {name: window, <<: *on-every-base, window: 45}
  - {name: window-right, <<: *on-every-base, model: [*prefills, *chunks], causal: false, window_right: 2}
  - {name: chunk, <<: *on-every-base, chunk: 48}
  - {name: top-left, <<: *on-every-base, model: [*chunks, *decodes], causal: true, align: top-left}
  - {name: mask, <<: *on-every-base, mask: [boolean, additive]}
  - {name: softcap, <<: *on-every-base, softcap: 1.5}
  - {name: alibi, <<: *on-every-base, alibi: drawn}
  - {name: sinks, <<: *on-every-base, sinks: true}
  - {name: scale, <<: *on-every-base, scale: 0.21}
  - {name: lse, <<: *on-every-base, lse: true}
  - {name: fp8-cache, <<: *on-every-base, kv_dtype: fp8-e4m3}
  - {name: splits, <<: *on-every-base, splits: 3}
  - {name: alibi-by-formula, <<: *one-dtype-a-base, alibi: true}
  - {name: int8-cache, <<: *one-dtype-a-base, kv_dtype: int8}
  - {name: empty-rows, <<: *one-dtype-a-base, mask: additive, mask_shape: hqk, masked_rows: true}
  - {name: value-head-size, <<: *one-dtype-a-base, v_head_dim: 32}
  - {name: groups, <<: *one-dtype-a-base, heads: 6, kv_heads: 2}
  - {name: by-token, <<: *one-dtype-a-base, q_order: bshd, k_order: bshd, v_order: bshd, out_order: bshd}
  - {name: row-gap, <<: *one-dtype-a-base, row_gap: 8}
  - {name: fused-qkv, <<: *one-dtype-a-base, fused_qkv: true}
  - {name: lengths, <<: *one-dtype-a-base, batch: 5, lengths: [mixed, with-empty]}
  - {name: equal-lengths, <<: *on-half-the-bases, lengths: equal}
  - {name: shared-prefix, <<: *one-case-a-base, batch: 3, shared_prefix: 40}
  - {name: q-order, <<: *on-half-the-bases, q_order: [bhsd, bshd]}
  - {name: k-order, <<: *on-half-the-bases, k_order: [bhsd, bshd]}
  - {name: v-order, <<: *on-the-other-half, v_order: [bhsd, bshd]}
  - {name: out-order, <<: *on-the-other-half, out_order: [bhsd, bshd]}
  - {name: kv-broadcast, <<: *one-case-a-base, kv_heads: 1, kv_broadcast: true}
  - {name: misalign, <<: *one-case-a-base, misalign: [1, 4]}
  - {name: odd-row-gap, <<: *on-the-other-half, row_gap: 3}
  - {name: padding, <<: *one-case-a-base, model: [right-64, right-128, right-decode, left-64, left-128, left-decode], padding: [0, 70, 200]}
  - {name: nan, <<: *on-half-the-bases, nan: [q, k, v]}
  - {name: modes, <<: *one-case-a-base, mode: [stream, graph]}
  - {name: other-caches, <<: *on-half-the-bases, kv_dtype: [fp8-e5m2, fp8-e4m3-fnuz, fp8-e5m2-fnuz, q8_0, q4_0]}
  - {name: cache-scales, <<: *one-case-a-base, kv_dtype: [int8, fp8-e4m3], kv_scale: [head, block]}
  - {name: mask-shapes, <<: *on-half-the-bases, mask: [boolean, additive], mask_shape: [k, bk, hk, bhk, bqk, bhqk]}
  - {name: mask-dtypes, <<: *on-the-other-half, dtype: *floats, mask: additive, mask_dtype: *floats}
  - {name: boolean-empty-rows, <<: *on-half-the-bases, mask: boolean, mask_shape: bhqk, masked_rows: true, lse: [false, true]}
  - {name: generators, <<: *on-the-other-half, inputs: [peaked, offset, outlier, ramp, needle, steep]}
  - {name: beyond-fp16, <<: *one-case-a-base, dtype: [fp32, bf16], inputs: wide}
  - {name: huge-scores, <<: *on-half-the-bases, dtype: *floats, scale: 30, inputs: steep}
  - {name: model-softcaps, <<: *on-the-other-half, softcap: [30, 50], inputs: steep}
  - {name: window-edges, <<: *on-half-the-bases, window: [1, 16, 64]}

  # The same past a thousand keys, where kernels split the keys and skip tiles.
  - {name: long-plain, <<: *on-long-bases, causal: [true, false]}
  - {name: long-window, <<: *on-long-bases, window: [200, 1025]}
  - {name: long-chunks, <<: *on-long-bases, chunk: 600}
  - {name: long-sinks, <<: *on-long-bases, sinks: true}
  - {name: long-lse, <<: *on-long-bases, lse: true}
  - {name: long-fp8-cache, <<: *on-long-bases, kv_dtype: fp8-e4m3}
  - {name: long-splits, <<: *on-long-bases, splits: 5}
  - {name: long-softcap, <<: *once-on-long-bases, softcap: 1.5}
  - {name: long-alibi, <<: *once-on-long-bases, alibi: [true, drawn]}
  - {name: long-mask, <<: *once-on-long-bases, mask: [boolean, additive], causal: [true, false]}
  - {name: long-caches, <<: *once-on-long-bases, kv_dtype: [int8, fp8-e4m3-fnuz, q8_0], kv_scale: [head, block]}
  - {name: long-shared-prefix, <<: *once-on-long-bases, batch: 2, shared_prefix: 1040}
  - {name: long-generators, <<: *once-on-long-bases, inputs: [offset, steep, telescope-low]}
  - {name: long-fp32, <<: *once-on-long-bases, dtype: fp32}

  # Plain dense calls at the edges of tiles, which every kernel takes.
  - name: short-prefills
    q_len: same
    kv_len: [2..9, 15, 16, 31..33, 47..49, 66, 95..97, 191..193, 255, 256]
    heads: 1
    dtype: *halves
    causal: [true, false]
    inputs: normal
  - name: short-decodes
    kv_len: [2..9, 15..17, 31..33, 63..65, 191..193, 255..257, 511..513, 1023, 1025, 2047..2049]
    heads: 2
    head_dim: [64, 128]
    dtype: *halves
    inputs: normal
  - {name: every-residue, q_len: 2, kv_len: 256..383, heads: 1, dtype: bf16, causal: false, inputs: normal}
  - name: query-tiles
    q_len: [2..5, 8, 15..17, 31..33, 63..66, 127..129, 257]
    kv_len: [320, 337]
    heads: 2
    kv_heads: 1
    dtype: *halves
    inputs: normal
  - name: more-queries-than-keys
    coverage: pairwise
    batch: [1, 2]
    q_len: [9, 65, 200]
    kv_len: [1, 5, 64]
    kv_heads: [2, 4]
    dtype: *floats
    layout: *layouts
    causal: [true, false]
    sinks: [false, true]
    lse: [false, true]
    inputs: normal
  - {name: rows-with-no-key, q_len: [9, 70], kv_len: 5, heads: 2, dtype: *floats, align: [bottom-right, top-left], inputs: normal}
  - {name: cross-attention, q_len: [77, 300], kv_len: [1, 64, 77], heads: 2, dtype: *floats, causal: false, inputs: normal}
  - name: other-head-sizes
    q_len: [1, 34]
    kv_len: 99
    heads: 2
    head_dim: [8, 16, 17, 20, 24, 40, 48, 72, 88, 100, 104, 112, 120, 136, 160, 224, 248, 320, 512]
    dtype: *halves
    inputs: normal
  - name: head-sizes-in-layouts
    coverage: pairwise
    batch: 2
    q_len: [1, 18, same]
    kv_len: 69
    heads: 2
    kv_heads: [1, 2]
    head_dim: [32, 40, 80, 96, 112, 160, 192, 256, 512]
    dtype: *floats
    layout: *layouts
    causal: [true, false]
    inputs: normal
  - {name: value-head-sizes, q_len: [1, 20], kv_len: 90, heads: 2, head_dim: [64, 96, 256], v_head_dim: [40, 128, 512], dtype: *halves, inputs: normal}
  - name: tile-edges-in-layouts
    batch: 2
    q_len: [1, 4, same]
    kv_len: [1, 16, 64, 65, 128]
    heads: 2
    kv_heads: 1
    dtype: *halves
    layout: *ragged
    inputs: normal
    exclude: [{q_len: 4, kv_len: 1}, {kv_len: [1, 64], dtype: bf16}, {kv_len: [16, 65, 128], dtype: fp16}]
  - name: pages
    coverage: pairwise
    batch: 3
    q_len: [1, 6]
    kv_len: [256, 257, 1031]
    kv_heads: [1, 2]
    dtype: *halves
    layout: paged
    page_size: [1, 2, 3, 8, 17, 32, 48, 64, 128, 256]
    k_order: [bhsd, bshd]
    inputs: normal
  - name: windows-at-tile-edges
    q_len: [1, 70]
    kv_len: [320, 513]
    heads: 1
    dtype: bf16
    window: [2, 31..33, 63..65, 127, 129, 255..257]
    inputs: normal
  - {name: window-of-nearly-all, q_len: [1, same], kv_len: 130, heads: 2, window: 129, layout: [dense, paged], dtype: fp32, inputs: normal}
  - {name: chunks-at-tile-edges, q_len: [1, 70], kv_len: [256, 257, 300], heads: 1, chunk: [7, 64, 128], inputs: normal}
  - name: bands
    coverage: pairwise
    batch: 2
    q_len: [40, same]
    kv_len: [100, 200]
    heads: 1
    dtype: *floats
    layout: *layouts
    causal: false
    align: [bottom-right, top-left]
    window: [none, 1, 20, 65]
    window_right: [0, 1, 19, 33]
    inputs: normal
    exclude: [{q_len: same, align: top-left}, {align: top-left, window: 65}]
  - {name: wide-bands, q_len: same, kv_len: 700, heads: 1, dtype: *halves, causal: false, window: [none, 257], window_right: [64, 256]}
  - name: broadcast-query-tiles
    q_len: [64, 65, 129]
    kv_len: 256
    heads: 2
    kv_heads: 1
    align: [bottom-right, top-left]
    kv_broadcast: true
    inputs: normal
  - name: capped-tile-tails
    q_len: [1, 8, 64]
    kv_len: [64, 65]
    heads: 2
    dtype: *floats
    causal: false
    softcap: 1
    inputs: [normal, telescope-low]

  # Options that models use together.
  - {name: window-and-sinks, <<: *one-dtype-a-base, heads: 8, kv_heads: 2, window: 33, sinks: true}
  - {name: window-and-softcap, <<: *one-dtype-a-base, window: 33, softcap: 2, scale: 0.17}
  - {name: mask-and-softcap, <<: *one-case-a-base, mask: [boolean, additive], softcap: 1}
  - {name: alibi-and-window, <<: *one-case-a-base, heads: 6, kv_heads: [2, 6], alibi: [true, drawn], window: [none, 20]}
  - {name: sinks-and-splits, <<: *one-case-a-base, heads: 12, kv_heads: 2, sinks: true, splits: [2, 9], lse: [false, true]}
  - {name: cache-and-window, <<: *one-case-a-base, kv_dtype: [fp8-e4m3, int8], window: 50, sinks: [false, true]}
  # Samples, so that any three or four conditions meet. A value that is listed again is drawn more.
  - &mixture
    name: mixtures
    sample: 120
    batch: [1, 2, 3, 5]
    q_len: [1, 1, 1, 1, 2, 4, 8, 16, 17, 33, 65, same]
    kv_len: 65..320
    lengths: [auto, auto, auto, auto, auto, equal, mixed, with-empty]
    shared_prefix: [none, none, none, none, none, 48]
    heads: [2, 4, 6]
    kv_heads: [1, 2, 2, same]
    head_dim: [32, 64, 64, 64, 80, 96, 128, 128, 128, 256]
    v_head_dim: [same, same, same, same, same, same, same, 96]
    dtype: [fp32, *halves, *halves]
    kv_dtype: [same, same, same, same, same, same, same, same, same, same, same, same, same, same, fp8-e4m3, *bytes, q8_0]
    kv_scale: [tensor, head, block]
    causal: [true, true, false]
    window: [none, none, none, none, 24, 64]
    chunk: [none, none, none, none, none, none, none, 40]
    mask: [none, none, none, none, none, none, boolean, additive]
    mask_shape: [bk, qk, bqk, hqk, bhqk]
    softcap: [none, none, none, 1.5]
    alibi: [false, false, false, false, drawn]
    sinks: [false, false, true]
    scale: [auto, auto, auto, 0.3]
    layout: [*layouts, dense, paged]
    page_size: [1, 16, 16, 32, 64]
    q_order: [auto, auto, bhsd, bshd]
    k_order: [auto, auto, bhsd, bshd]
    v_order: [auto, auto, bhsd, bshd]
    out_order: [auto, auto, bhsd, bshd]
    misalign: [0, 0, 0, 0, 0, 0, 2]
    row_gap: [0, 0, 0, 0, 0, 16]
    splits: [auto, auto, auto, auto, 2, 6]
    lse: [false, false, true]
    inputs: normal
    seed: 0..99
    exclude: [{q_len: same, batch: [3, 5]}, {chunk: 40, window: [24, 64]}]
  - name: long-mixtures
    <<: *mixture
    sample: 50
    batch: [1, 2]
    q_len: [1, 1, 1, 2, 5, 17]
    kv_len: [513..2200, 4097..5000, 8193..8800]
    heads: [2, 4]
    window: [none, none, none, none, 130, 512]
    chunk: [none, none, none, none, none, none, none, 500]
    splits: [auto, auto, auto, auto, 4, 19]
    exclude: [{chunk: 500, window: [130, 512]}]
  - {name: mixtures-at-tile-edges, <<: *mixture, sample: 60, batch: [1, 2], kv_len: [96, 127..129, 128, 192, 256, 257]}
  - name: long-telescope-mixtures
    sample: 70
    batch: [1, 2]
    q_len: [1, 1, 3, 20]
    kv_len: [1025..9000, 16385..18000]
    heads: 2
    kv_heads: 1
    head_dim: [64, 64, 96, 128, 128, 256]
    dtype: *floats
    kv_dtype: [same, same, same, fp8-e4m3, int8]
    causal: [true, true, false]
    window: [none, none, 1000]
    sinks: [false, false, true]
    layout: [*layouts, paged]
    page_size: [1, 16, 64]
    splits: [auto, auto, 3, 40]
    lse: [false, true]
    inputs: telescope
  # With each option on in about half of the cases, a few hundred join any five of them.
  - &crowd
    name: crowded-mixtures
    sample: 350
    batch: [1, 3, 4]
    q_len: [1, 1, 2, 7, 20, 70, same]
    kv_len: [66..280, 3..30, 128, 256]
    lengths: [auto, auto, auto, equal, mixed, with-empty]
    shared_prefix: [none, none, 64, 200]
    prefix_sharers: [all, all, 2]
    heads: [2, 6]
    kv_heads: [1, 2]
    head_dim: [40, 64, 64, 72, 96, 128, 128, 256]
    v_head_dim: [same, same, same, 32]
    dtype: *floats
    kv_dtype: [same, same, same, same, same, fp8-e4m3, fp8-e4m3, *bytes, q8_0, q4_0]
    kv_scale: [tensor, head, block]
    causal: [true, false]
    align: [bottom-right, bottom-right, top-left]
    window: [none, none, 19, 90]
    window_right: [none, 0, 11]
    chunk: [none, none, none, 50, 128]
    mask: [none, none, boolean, additive]
    mask_dtype: [same, same, fp32]
    mask_shape: [k, bk, hk, qk, bhk, bqk, hqk, bhqk]
    masked_rows: [false, false, true]
    softcap: [none, 3]
    alibi: [false, false, drawn]
    sinks: [false, true]
    scale: [auto, 0.2]
    layout: [*layouts, paged, paged]
    page_size: [3, 16, 16, 48, 96, 200]
    q_order: [auto, bhsd, bshd]
    k_order: [auto, bhsd, bshd]
    v_order: [auto, bhsd, bshd]
    out_order: [auto, bhsd, bshd]
    fused_qkv: [false, false, false, true]
    kv_broadcast: [false, false, false, true]
    misalign: [0, 0, 0, 0, 0, 1]
    row_gap: [0, 0, 0, 8]
    nan: [none, none, none, none, none, none, none, none, none, q, k, v]
    splits: [auto, auto, 3, 35]
    lse: [false, true]
    inputs: [normal, normal, normal, normal, normal, peaked, offset, ramp, wide, telescope-low]
    seed: 0..99
    exclude: [{q_len: same, batch: 4}, {q_len: [1, 2], align: top-left, causal: true}]
  - name: long-crowded-mixtures
    <<: *crowd
    sample: 70
    batch: [1, 2, 3]
    q_len: [1, 1, 4, 20]
    kv_len: [512, 513, 700, 1k, 1100, 2k, 2100, 4200]
    shared_prefix: [none, none, 300, 1k]
    heads: 2
    window: [none, none, 130, 600]
    chunk: [none, none, none, none, 300]
    exclude: [{q_len: 1, align: top-left, causal: true}]
  - name: crowded-steep-mixtures
    <<: *crowd
    sample: 50
    kv_dtype: same
    sinks: false
    inputs: steep
  - name: crowded-mixtures-of-few-keys
    <<: *crowd
    sample: 60
    q_len: [9, 40, 140]
    kv_len: [1, 2, 7, 16, 33]
    shared_prefix: none
    window: [none, none, 3]
    window_right: [none, 0, 5, 36]
    chunk: [none, none, none, 4]
    inputs: normal
  - {name: long-shared-windows, batch: 3, q_len: [1, 4], kv_len: 1200, lengths: equal, shared_prefix: 1100, kv_heads: 2, window: [none, 400], layout: paged, inputs: normal}
  - {name: masked-tails, batch: 3, q_len: [1, 20], kv_len: [512, 1280], heads: 1, causal: false, mask: boolean, mask_shape: [bk, bqk], inputs: normal}
  - {name: odd-blocks, q_len: [1, 20], kv_len: 70, heads: 2, head_dim: 96, kv_dtype: [q8_0, q4_0], inputs: [normal, wide]}
  - {name: windows-in-mixed-batches, batch: 5, q_len: 20, kv_len: 200, lengths: mixed, heads: 1, dtype: *halves, window: 9, layout: [packed, paged], inputs: normal}
  - {name: nan-in-caches, q_len: [1, 9], kv_len: 70, heads: 2, kv_dtype: [fp8-e4m3, fp8-e5m2, fp8-e4m3-fnuz], nan: [k, v], inputs: normal}
  - {name: nan-in-splits, q_len: [1, 9], kv_len: 300, heads: 2, nan: [q, k, v], splits: 3, inputs: normal}
  - {name: large-biases-in-tiles, q_len: [1, 20], kv_len: 65, heads: 48, dtype: fp32, causal: false, mask: additive, mask_shape: hk, scale: 30, inputs: steep}
  # Schedulers order the heads by what fits in a cache of some tens of megabytes.
  - {name: beyond-a-cache, q_len: 260, kv_len: 8200, heads: [11, 19], head_dim: 128, dtype: bf16, inputs: telescope}
  - name: shared-prefixes
    coverage: pairwise
    batch: [4, 7]
    q_len: [1, 3, 18]
    kv_len: 150
    lengths: [equal, ragged]
    shared_prefix: [64, 140]
    prefix_sharers: [all, 2, 3]
    kv_heads: 2
    dtype: *halves
    window: [none, 100]
    sinks: [false, true]
    layout: paged
    page_size: [1, 16]
    inputs: normal
  # A loose scale leaves the small heads only subnormal codes.
  - {name: small-codes, q_len: [1, 20], kv_len: 70, heads: 2, dtype: bf16, kv_dtype: [fp8-e4m3, fp8-e4m3-fnuz], layout: [dense, paged], inputs: wide}
  # Scores so far apart that a key under a bias of -10^4 can still win.
  - {name: large-biases, batch: 4, q_len: [1, 20], kv_len: 4, heads: 8, dtype: fp32, causal: false, mask: additive, mask_shape: bhqk, scale: 30, inputs: steep}
  - name: mixtures-in-modes
    sample: 40
    model: *bases
    dtype: *halves
    kv_dtype: [same, same, fp8-e4m3]
    window: [none, 40]
    mask: [none, none, none, additive]
    alibi: [false, false, drawn]
    sinks: [false, true]
    splits: [auto, 3]
    lse: [false, true]
    mode: [stream, graph, graph]
    inputs: normal
  - {name: long-modes, <<: *once-on-long-bases, mode: [stream, graph]}

  # Many sequences, heads and splits.
  - name: large-batches
    batch: [9, 17, 33, 70]
    q_len: [1, same]
    kv_len: 21
    heads: 2
    kv_heads: 1
    dtype: *halves
    layout: *layouts
    inputs: normal
    exclude: [{batch: [9, 33], dtype: bf16}, {batch: [17, 70], dtype: fp16}]
  - {name: larger-batches, batch: [130, 260, 1030], q_len: [1, 3], kv_len: 19, heads: 1, dtype: bf16, layout: *layouts, inputs: normal}
  - name: large-batches-with-options
    sample: 40
    batch: [34, 66, 258]
    q_len: [1, 1, 4]
    kv_len: [40, 150]
    lengths: [auto, auto, mixed, with-empty]
    heads: 2
    kv_heads: 1
    dtype: *halves
    kv_dtype: [same, same, fp8-e4m3]
    causal: [true, false]
    window: [none, 9]
    mask: [none, none, none, boolean]
    mask_shape: bqk
    sinks: [false, true]
    layout: *layouts
    splits: [auto, 2]
    lse: [false, true]
    inputs: normal
  - {name: large-batches-of-prefills, batch: 520, q_len: same, kv_len: 65, heads: 1, head_dim: 32, layout: [right-padded, packed], inputs: telescope}
  - {name: large-long-batches, batch: 40, kv_len: 1100, heads: 2, kv_heads: 1, dtype: bf16, layout: [right-padded, paged]}
  - {name: group-sizes, q_len: [1, 5], kv_len: 75, heads: [3, 5, 7, 9, 12, 16, 17, 24, 33, 65, 128], kv_heads: 1, layout: [dense, paged], inputs: normal}
  - {name: groups-of-several, batch: 2, q_len: [1, 9], kv_len: 45, heads: [6, 15, 21, 48, 96], kv_heads: 3, dtype: bf16, layout: [dense, packed, paged], inputs: normal}
  - {name: many-heads, q_len: [1, 3], kv_len: 37, heads: [12, 40, 72, 136, 264], dtype: *halves, inputs: normal}
  - name: many-heads-with-options
    coverage: pairwise
    q_len: [1, 4]
    kv_len: 50
    heads: [40, 72, 136]
    kv_heads: [8, same]
    dtype: *halves
    kv_dtype: [same, fp8-e4m3]
    kv_scale: head
    alibi: [false, true, drawn]
    sinks: [false, true]
    layout: [dense, paged]
    lse: [false, true]
    inputs: normal
  - {name: ranks, model: [gpt-oss-20b, llama-3-70b], tp: [2, 8, 16], q_len: [1, 6], kv_len: 140, dtype: bf16, sinks: true, inputs: normal}
  - {name: mla-heads, model: deepseek-v3-decode, tp: [1, 8], q_len: [1, 2], kv_len: [70, 1100], dtype: bf16, layout: paged, page_size: 64, inputs: normal}
  - name: many-splits
    coverage: pairwise
    batch: 2
    q_len: [1, 3]
    kv_len: [100, 17000]
    heads: 2
    kv_heads: 1
    dtype: *halves
    window: [none, 70]
    layout: [dense, right-padded, paged]
    splits: [4, 8, 16, 33, 65, 129, 257]
    lse: [false, true]
  - {name: splits-far-apart, q_len: [1, 9], kv_len: 9000, heads: 4, kv_heads: 1, dtype: *halves, scale: 3, splits: [auto, 5, 70], inputs: steep}
  - {name: many-wide-splits, kv_len: 9000, heads: 1, head_dim: [192, 256], splits: 130, inputs: normal}
  - {name: most-splits, kv_len: 66000, heads: 2, kv_heads: 1, dtype: bf16, splits: [130, 1024]}
  # A grid has at most 65,535 blocks in its second and third dimensions.
  - {name: grid-of-sequences, batch: 65540, kv_len: 2, heads: 1, head_dim: 32, layout: [dense, packed], inputs: normal}
  - {name: grid-of-heads, kv_len: 3, heads: 65540, kv_heads: [4, same], head_dim: 32, inputs: normal}
  - {name: grid-of-both, batch: 260, q_len: same, kv_len: 2, heads: 256, head_dim: 32, dtype: bf16, inputs: normal}
  - {name: grid-of-queries, q_len: 66000, kv_len: 40, heads: 1, dtype: *halves, causal: false, inputs: normal}

  # Long sequences.
  - name: long-tile-edges-in-layouts
    batch: 2
    kv_len: [1023..1025, 2k, 4095..4097, 8k, 8193]
    heads: 2
    kv_heads: 1
    dtype: *halves
    layout: *ragged
    inputs: telescope
  - {name: long-groups, q_len: [1, 4], kv_len: 4700, heads: [7, 16], kv_heads: 1, head_dim: 128, dtype: bf16, layout: [dense, paged], inputs: telescope}
  - name: longer-batches
    coverage: pairwise
    batch: 2
    q_len: [1, 5]
    kv_len: [16500, 33000, 66000]
    heads: 2
    kv_heads: 1
    head_dim: [64, 128]
    dtype: *halves
    layout: *ragged
    inputs: telescope
  - name: longest-paged
    coverage: pairwise
    kv_len: [70001, 132000]
    inputs: telescope
    heads: 2
    kv_heads: 1
    dtype: *halves
    layout: paged
    page_size: [1, 16, 48, 200, 256]
  - name: longer-with-options
    sample: 12
    kv_len: [32769..35000, 65537..67000]
    q_len: [1, 1, 2]
    heads: 2
    kv_heads: 1
    dtype: *halves
    kv_dtype: [same, same, fp8-e4m3, int8]
    mask: [none, none, none, additive]
    softcap: [none, none, 1.5]
    alibi: [false, false, false, drawn]
    sinks: [false, true]
    layout: [dense, paged]
    lse: [false, true]
    inputs: normal
  - {name: longest-decodes, kv_len: [263000, 1050000], heads: 2, kv_heads: 1, dtype: bf16, layout: [dense, paged], inputs: telescope, exclude: [{kv_len: 1050000, layout: paged}]}
  - name: wide-windows
    coverage: pairwise
    q_len: [1, 33]
    kv_len: [9001, 36000]
    heads: 2
    kv_heads: 1
    dtype: *halves
    window: [2048, 4096, 8200]
    layout: [dense, packed, paged]
  - {name: widest-windows, kv_len: 71000, heads: 2, kv_heads: 1, dtype: bf16, window: [33000, 66000], layout: [dense, paged], inputs: telescope}
  - {name: wide-chunks, q_len: [1, 40], kv_len: [16400, 20000], heads: 2, kv_heads: 1, dtype: bf16, chunk: 8k, layout: [dense, paged], inputs: telescope}
  - {name: long-windowed-prefills, q_len: same, kv_len: [8300, 66000], heads: 1, dtype: bf16, window: 130, inputs: telescope}
  - name: long-prefills-with-options
    coverage: pairwise
    q_len: same
    kv_len: [8300, 16500]
    heads: 2
    kv_heads: 1
    dtype: *halves
    kv_dtype: [same, fp8-e4m3]
    window: 130
    sinks: [false, true]
    layout: [dense, packed, paged]
    lse: true
    inputs: telescope
  - {name: many-pages-in-a-split, q_len: [1, 20], kv_len: [4200, 33000], heads: 1, layout: paged, page_size: [1, 16], splits: 1, inputs: telescope, exclude: [{kv_len: 4200, page_size: 16}, {kv_len: 33000, page_size: 1}]}
  - {name: prefills-in-layouts, batch: 2, q_len: same, kv_len: 4200, heads: 1, dtype: bf16, causal: [true, false], layout: *layouts, inputs: telescope}
  - {name: long-chunked-prefills, q_len: [520, 1030], kv_len: 9000, heads: 1, head_dim: 128, layout: [dense, paged], inputs: telescope}
  - {name: long-sums, kv_len: [16k, 128k], heads: 1, dtype: *floats, inputs: offset}
  # Flat weights make the largest sums, in each split too.
  - {name: long-flat-sums, q_len: [1, 9], kv_len: 100k, heads: 1, scale: 0.004, splits: [auto, 2], lse: true, inputs: offset}
  - {name: longer-tails, q_len: [1, 17], kv_len: 70000, heads: 1, dtype: *halves, scale: 0.19, inputs: long-tail}
  - {name: far-alibi, q_len: [1, 9], kv_len: [33000, 70000], heads: 2, kv_heads: 1, dtype: bf16, alibi: drawn, inputs: normal}
  - {name: far-alibi-in-fp16, kv_len: 70000, heads: 1, alibi: drawn, inputs: normal}
  - {name: long-tails, q_len: [1, 17], kv_len: 16900, heads: 2, kv_heads: 1, dtype: *halves, kv_dtype: [same, fp8-e4m3], layout: [dense, paged], inputs: long-tail}
  # In so long a row, only these show that fp32 was rounded to fp16.
  - {name: long-fp32-decodes, kv_len: 128k, heads: 2, kv_heads: 1, dtype: fp32, inputs: [steep, wide]}

  # Offsets past 32 bits. A case that does not fit in memory is unsupported, so they rise in steps.
  - {name: page-ids, q_len: [1, 3], kv_len: 41, heads: 2, kv_heads: 1, layout: paged, page_size: 1, first_page: 66k, inputs: normal}
  # A page holds 2^11 elements, so these pass 2^31 bytes, 2^31 elements and 2^32 elements.
  - &high-pages
    name: high-pages
    batch: 2
    q_len: [1, 9]
    kv_len: 87
    kv_heads: 2
    dtype: *halves
    layout: paged
    first_page: [66k, 513k, 1025k, 2049k]
    inputs: normal
    exclude: [{q_len: 9, dtype: fp16, first_page: [513k, 2049k]}, {q_len: 1, dtype: bf16, first_page: [513k, 2049k]}]
  - {name: high-byte-pages, <<: *high-pages, dtype: bf16, kv_dtype: fp8-e4m3, first_page: [1025k, 2050k]}
  - {name: high-large-pages, <<: *high-pages, kv_len: 261, head_dim: 128, dtype: bf16, page_size: 256, first_page: [33k, 65k]}
  # The last ninth of the keys lies past the same three limits.
  - name: wide-strides
    q_len: [1, 17]
    kv_len: 4608
    heads: 1
    dtype: bf16
    causal: false
    row_gap: [256k, 512k, 1M]
    inputs: normal
    exclude: [{q_len: 1, row_gap: 1M}, {q_len: 17, row_gap: [256k, 512k]}]
  - {name: far-sequences, batch: 9, kv_len: 260, heads: 1, lengths: equal, layout: [dense, packed], row_gap: 1M, inputs: normal}
  - {name: far-heads, kv_len: 261, heads: 9, row_gap: 1M, inputs: normal}
  - {name: far-queries, q_len: 2100, kv_len: 20, heads: 1, dtype: bf16, causal: false, row_gap: 1M, inputs: normal}
  - {name: mask-past-2-31, q_len: same, kv_len: 46500, heads: 1, dtype: bf16, window: 128, mask: boolean, inputs: normal}
  - {name: mask-past-2-32, q_len: same, kv_len: 66000, heads: 1, dtype: bf16, window: 128, mask: additive, inputs: normal}

  # Steps on a cache.
  - {name: steps, <<: *on-steps, dtype: *floats, causal: [true, false], inputs: [normal, telescope]}
  - {name: steps-rope, <<: *on-steps, rope: [half, interleaved], rope_dim: [same, 32]}
  - {name: steps-window, <<: *on-steps, window: 20}
  - {name: steps-chunk, <<: *on-steps, chunk: 16}
  - {name: steps-softcap, <<: *on-steps, softcap: 1.5}
  - {name: steps-alibi, <<: *on-steps, alibi: [true, drawn], coverage: pairwise}
  - {name: steps-sinks, <<: *on-steps, sinks: true}
  - {name: steps-scale, <<: *on-steps, scale: 0.21}
  - {name: steps-lse, <<: *on-steps, lse: true}
  - {name: steps-splits, <<: *on-steps, splits: 3}
  - {name: steps-caches, <<: *on-steps, kv_dtype: *bytes, kv_scale: [tensor, head], coverage: pairwise}
  - {name: steps-generators, <<: *on-steps, dtype: bf16, inputs: [peaked, offset, outlier, ramp, needle, telescope-low, steep, wide], model: [step-dense, step-paged]}
  - {name: steps-on-ranks, <<: *on-steps, dtype: bf16, heads: 8, kv_heads: 2, tp: 4}
  - name: refusals
    operator: cached-attention
    kv_len: 13
    prompt_window: 32
    padding: [5, 32]
    decodes: 1
    kv_heads: 2
    layout: [dense, right-padded, paged]
    refuse: [padded-after-past, total-is-tokens, total-is-capacity, past-capacity]
    inputs: normal
  - name: padded-prompts
    coverage: pairwise
    operator: cached-attention
    batch: [1, 2]
    kv_len: [1, 5, 22, 127, 128]
    prompt_window: 128
    padding: 128
    decodes: 1
    heads: 2
    kv_heads: 1
    head_dim: [64, 96, 128, 256]
    dtype: *floats
    kv_dtype: [same, int8]
    layout: [dense, paged]
    rope: [none, half]
    inputs: normal
  - name: step-mixtures
    sample: 70
    operator: cached-attention
    batch: [1, 2, 3]
    lengths: [auto, equal, ragged]
    kv_len: [1..70, 15, 16, 31, 32, 63, 64, 127, 128]
    q_len: [2, 17]
    chunks: [0, 0, 1, 2]
    decodes: [1, 1, 3]
    prompt_window: [none, none, none, 130]
    heads: [2, 6]
    kv_heads: [1, 2]
    head_dim: [64, 64, 80, 96, 128]
    v_head_dim: [same, same, same, same, 32]
    dtype: *floats
    kv_dtype: [same, same, same, same, int8, fp8-e4m3, fp8-e4m3-fnuz]
    kv_scale: [tensor, head]
    rope: [none, half, half, interleaved, interleaved]
    rope_dim: [same, same, 16, 24, 48]
    causal: [true, true, false]
    window: [none, none, 8]
    chunk: [none, none, none, 12]
    softcap: [none, none, 1.5]
    alibi: [false, false, drawn]
    sinks: [false, true]
    scale: [auto, 0.2]
    layout: [dense, right-padded, paged, paged]
    page_size: [1, 5, 16, 64]
    q_order: [auto, bhsd, bshd]
    k_order: [auto, bhsd, bshd]
    v_order: [auto, bhsd, bshd]
    out_order: [auto, bhsd, bshd]
    misalign: [0, 0, 0, 1]
    row_gap: [0, 0, 0, 8]
    splits: [auto, auto, 2]
    lse: [false, true]
    inputs: normal
    seed: 0..99
    exclude: [{window: 8, kv_len: 1..8}]
  - {name: steps-rope-looking-ahead, <<: *on-steps, causal: false, rope: [half, interleaved], coverage: pairwise}
  - {name: steps-across-pages, operator: cached-attention, kv_len: [14, 63], q_len: [3, 20], chunks: 2, heads: 1, layout: paged, page_size: [16, 64], inputs: normal}
  - {name: steps-of-new-sequences, operator: cached-attention, batch: 4, kv_len: 30, q_len: 5, chunks: 1, decodes: 1, heads: 1, layout: [right-padded, paged], inputs: normal}
  - {name: steps-of-small-codes, operator: cached-attention, kv_len: 30, heads: 2, dtype: bf16, kv_dtype: [fp8-e4m3, fp8-e4m3-fnuz], inputs: wide}
  - {name: steps-rope-on-chunks, operator: cached-attention, batch: 3, kv_len: 30, q_len: 17, chunks: 1, heads: 1, layout: [right-padded, paged], rope: half, inputs: normal}
  - {name: steps-rope-on-bytes, operator: cached-attention, kv_len: 20, decodes: 1, heads: 2, kv_dtype: [int8, fp8-e4m3], kv_scale: head, rope: half, rope_dim: 32, inputs: normal}
  - {name: refusals-in-a-shared-pool, operator: cached-attention, batch: 3, kv_len: 13, prompt_window: 32, heads: 1, layout: paged, refuse: past-capacity, inputs: normal}
  - {name: steps-of-many-heads, operator: cached-attention, kv_len: 5, decodes: 1, heads: 40, head_dim: 128, layout: [dense, paged], inputs: normal}
  - {name: steps-rope-in-large-groups, operator: cached-attention, kv_len: 20, q_len: 5, chunks: 1, heads: 8, kv_heads: 1, rope: half, inputs: normal}
  - {name: steps-rope-sizes, operator: cached-attention, kv_len: 21, decodes: 1, heads: 1, head_dim: 80, rope: [half, interleaved], rope_dim: [2, 20, 40, same], inputs: normal}
  - {name: steps-on-high-pages, operator: cached-attention, kv_len: 20, decodes: 1, kv_heads: 2, layout: paged, first_page: [66k, 1025k, 2049k], inputs: normal}
  - {name: steps-of-large-batches, operator: cached-attention, batch: [34, 70, 260], kv_len: 9, decodes: 1, heads: 1, layout: [right-padded, paged], rope: half, inputs: normal}
  - {name: many-steps, operator: cached-attention, kv_len: 10, decodes: 9, heads: 2, layout: [dense, paged], page_size: 4, rope: half, inputs: normal}
  - {name: steps-that-fill-the-cache, operator: cached-attention, batch: [1, 2], kv_len: [30, 62], decodes: 2, heads: 2, layout: [dense, right-padded, paged], padding: 0, inputs: normal}
  - {name: prompts-that-fill-the-cache, operator: cached-attention, kv_len: 48, heads: 2, layout: [dense, paged], padding: 0, inputs: normal}
  - name: steps-after-long-prompts
    coverage: pairwise
    operator: cached-attention
    kv_len: [256, 1100]
    q_len: 70
    chunks: [0, 1]
    decodes: 1
    heads: 1
    dtype: *halves
    kv_dtype: [same, fp8-e4m3]
    layout: [dense, paged]
    rope: [none, half, interleaved]
  - {name: steps-after-4k, operator: cached-attention, kv_len: 4k, decodes: 1, heads: 2, kv_heads: 1, dtype: bf16, layout: [dense, paged], inputs: telescope}
  # The window makes the prompt affordable, and the angles are still those of its positions.
  - &long-rope
    name: long-rope
    coverage: pairwise
    operator: cached-attention
    kv_len: [4200, 8300]
    decodes: 1
    heads: 1
    dtype: *halves
    window: 32
    layout: [dense, paged]
    rope: [half, interleaved]
    inputs: normal
  - {name: longest-rope, <<: *long-rope, kv_len: 66000, coverage: full, dtype: fp16, layout: dense, rope: half}

  # The sparse operators.
  - name: sparse-bases
    operator: *stages
    batch: 2
    q_len: [1, 5]
    kv_len: 150
    record: [v3.2, v4]
    top_k: 32
    index_heads: 8
    dtype: bf16
    layout: [dense, packed, paged]
  - name: indexer
    coverage: pairwise
    operator: indexer
    batch: [1, 3]
    q_len: [1, 3, same]
    kv_len: [3, 64, 131]
    lengths: [equal, ragged, mixed, with-empty]
    compress_ratio: [1, 4]
    index_heads: [1, 32, 64]
    index_dim: [32, 64, 128]
    index_fp8: [ocp, fnuz]
    layout: [dense, packed, paged]
    page_size: [1, 16, 64]
    splits: [auto, 3]
  - name: top-k
    coverage: pairwise
    operator: top-k
    batch: [1, 3]
    q_len: [1, 4]
    kv_len: [15, 513, 2049, 9000]
    lengths: [equal, ragged, mixed, with-empty]
    compress_ratio: [1, 4]
    top_k: [1, 16, 100, 512, 2048]
    layout: packed
    inputs: [normal, telescope, offset, ramp]
  - &sparse-alone {name: sparse-sinks, operator: [sparse-attention, sparse-chain], q_len: [1, 3], kv_len: 170, top_k: 48, index_heads: 8, dtype: bf16, layout: paged, inputs: normal, sinks: true}
  - {name: sparse-window, <<: *sparse-alone, sinks: false, record: v4, window: 20, window_fp8: [ocp, fnuz]}
  - {name: sparse-fnuz, <<: *sparse-alone, sinks: false, record: [v3.2, v4], cache_fp8: fnuz}
  - {name: sparse-holes, <<: *sparse-alone, sinks: false, holes: true}
  - {name: sparse-lse, <<: *sparse-alone, sinks: false, lse: true}
  - {name: sparse-scale, <<: *sparse-alone, sinks: false, scale: 0.1352}
  - {name: sparse-splits, <<: *sparse-alone, sinks: false, splits: 3}
  - name: sparse-mixtures
    sample: 45
    operator: [sparse-attention, sparse-attention, sparse-chain]
    batch: [1, 2, 4]
    q_len: [1, 1, 3]
    kv_len: 1..400
    lengths: [auto, auto, mixed, with-empty]
    heads: [2, 6, 16]
    tp: [1, 2]
    dtype: *floats
    record: [v3.2, v4]
    compress_ratio: [1, 1, 4, 4, 128, none]
    top_k: [7, 64, 64, 130, all]
    index_heads: 8
    index_fp8: [ocp, fnuz]
    cache_fp8: [ocp, fnuz]
    window_fp8: [ocp, fnuz]
    holes: [false, true]
    window: [none, 16, 128]
    sinks: [false, true]
    layout: [dense, packed, paged]
    page_size: [1, 16, 64]
    splits: [auto, 2, 7]
    lse: [false, true]
    inputs: [normal, normal, peaked, telescope, telescope-low]
  - {name: sparse-prefill, operator: *stages, record: v4, compress_ratio: 4, top_k: 16, index_heads: 8, q_len: same, kv_len: 72, window: 8, sinks: true}
  - {name: sparse-large-batches, operator: *stages, batch: [34, 70], kv_len: 40, top_k: 8, index_heads: 4, heads: 2, layout: [packed, paged], inputs: normal}
  - name: sparse-models
    model: [deepseek-v3.2, deepseek-v4-flash]
    operator: *stages
    tp: 8
    kv_len: [5294, 20k, 132000]
    dtype: bf16
    window: [none, 128]
    sinks: [false, true]
    layout: paged
    page_size: 64
    exclude:
      - {model: deepseek-v3.2, window: 128}
      - {kv_len: 132000, operator: [sparse-attention, sparse-chain], inputs: normal}
      - {kv_len: 20k, inputs: telescope}
      - {model: deepseek-v3.2, sinks: true}
      - {model: deepseek-v4-flash, window: none}
      - {model: deepseek-v4-flash, sinks: false}
  - {name: sparse-heads, model: deepseek-v4-pro, operator: sparse-attention, tp: [1, 2], kv_len: 5294, dtype: bf16, window: 128, sinks: true}
  - {name: sparse-chunk, model: deepseek-v4-flash, operator: *stages, tp: 16, q_len: 33, kv_len: 4200, dtype: bf16}
  # Page ids pass 16 bits, and each cache's offsets pass 2^32 bytes.
  - name: sparse-high-pages
    operator: [indexer, sparse-attention]
    kv_len: 300
    record: [v3.2, v4]
    top_k: 64
    layout: paged
    page_size: [64, 256]
    first_page: 128k
    inputs: normal
    exclude: [{operator: indexer, page_size: 64}, {operator: sparse-attention, page_size: 256}]

  # Most engines merge two parts, and split-KV kernels many.
  - name: merge-parts
    operator: merge-states
    batch: 2
    q_len: 19
    heads: 3
    parts: [1, 2, 5]
    empty_parts: [none, some, all]
    dtype: [fp16, bf16]
    lse: [false, true]
    inputs: [normal, peaked, offset]
  - {name: merge-fp32, operator: merge-states, q_len: [1, 70], parts: [2, 33], empty_parts: [none, all], dtype: fp32, lse: true}
  - {name: merge-head-sizes, operator: merge-states, q_len: 5, head_dim: [8, 40, 96, 128, 192, 256, 512], dtype: [fp16, bf16], lse: true, inputs: normal}
  - {name: merge-many-parts, operator: merge-states, heads: 8, tp: 2, head_dim: 128, parts: [8, 65, 257], empty_parts: [none, some], lse: true}
  # Each count passes a grid's limit of 65,535.
  - {name: merge-many-queries, operator: merge-states, q_len: 66001, heads: 1, head_dim: 32, empty_parts: some, lse: true, inputs: normal}
  - {name: merge-many-sequences, operator: merge-states, batch: 66001, heads: 1, head_dim: 32, lse: true, inputs: normal}

  # An engine frees the pages behind a window, and no tile of keys ends where they do.
  - name: freed-pages
    layout: paged
    freed_pages: true
    batch: 3
    q_len: [1, 4, 21]
    kv_len: 333
    heads: 4
    kv_heads: 2
    head_dim: [64, 128]
    dtype: [fp16, bf16]
    window: 100
    page_size: [1, 16]
    inputs: normal
  - {name: freed-chunks, layout: paged, freed_pages: true, batch: 2, q_len: [1, 9], kv_len: 333, chunk: 80, inputs: normal}
  - {name: freed-fp8, layout: paged, freed_pages: true, batch: 2, q_len: [1, 21], kv_len: 4300, heads: 2, window: 1024, kv_dtype: [same, fp8-e4m3], inputs: normal}

  # A finite mask value is a bias however low it is, as in the padded rows of transformers' masks.
  - name: lowered-rows
    mask: additive
    lowered_rows: true
    mask_shape: [bk, qk]
    batch: 2
    q_len: [1, 70]
    kv_len: 150
    heads: 2
    head_dim: [64, 128]
    dtype: [fp16, bf16]
    causal: [true, false]
    inputs: normal

  # The forms in which vLLM, SGLang and AITER make their calls.
  - &engine-step
    name: packed-queries
    layout: paged
    packed_q: true
    sequences: [1/211+1/37+1/300+0/0x2, 4/150+4/333+4/17, 1/290+70/70+0/0+19/211+1/5]
    heads: 4
    kv_heads: 2
    head_dim: [64, 128]
    dtype: [fp16, bf16]
  - {<<: *engine-step, name: packed-options, head_dim: 64, dtype: bf16, window: [none, 50], sinks: [false, true], lse: true, inputs: normal}
  - {<<: *engine-step, name: csr-pages, page_index: csr, page_size: [1, 16], packed_q: [false, true], head_dim: 128, dtype: bf16}
  - {<<: *engine-step, name: tree-masks, mask: tree, sequences: [8/150+8/333+8/17, 70/300+0/0+19/19], packed_q: [false, true], head_dim: 64, inputs: normal}
  - {name: tree-masks-dense, mask: tree, batch: 2, q_len: 9, kv_len: 133, heads: 2, layout: [dense, packed], inputs: normal}
  - {name: listed-lengths, layout: [right-padded, left-padded, packed, paged], sequences: 0/0+3/3+1/130+65/200+0/9, heads: 2}
  - {name: large-pages, layout: paged, batch: 2, q_len: [1, 21], kv_len: 2500, heads: 2, kv_heads: 1, page_size: [544, 2048]}
  - &one-pool
    name: pools
    layout: paged
    batch: 2
    q_len: [1, 19]
    kv_len: 150
    heads: 4
    kv_heads: 2
    kv_pool: [separate, stacked, by-page, by-token, by-head]
    page_gap: [0, 64]
    inputs: normal
  - {<<: *one-pool, name: tiled-pages, kv_tiles: [keys, both], kv_pool: [separate, by-page], page_gap: 0, page_size: 32, kv_dtype: [same, fp8-e4m3]}
  - {<<: *one-pool, name: token-scales, kv_pool: separate, page_gap: 0, layout: [dense, paged], kv_dtype: [int8, fp8-e4m3], kv_scale: token, inputs: [normal, telescope]}
  - {<<: *one-pool, name: fp4-caches, kv_pool: separate, page_gap: 0, layout: [dense, paged], kv_dtype: [mxfp4, nvfp4], dtype: bf16, inputs: [normal, outlier]}
  - &fp8-ends
    name: fp8-queries-and-outputs
    layout: paged
    batch: 2
    q_len: [1, 19]
    kv_len: 150
    heads: 2
    dtype: bf16
    q_dtype: [same, fp8-e4m3]
    out_dtype: [same, fp8-e4m3]
    kv_dtype: [same, fp8-e4m3]
  - {<<: *fp8-ends, name: fnuz-queries-and-outputs, q_dtype: [same, fp8-e4m3-fnuz], out_dtype: [same, fp8-e4m3-fnuz], kv_dtype: fp8-e4m3-fnuz, inputs: normal}
  - name: latent-decode
    v_in_k: true
    layout: paged
    batch: 2
    q_len: [1, 3]
    kv_len: 101
    heads: [4, 16]
    kv_heads: 1
    head_dim: 576
    v_head_dim: 512
    dtype: bf16
    kv_dtype: [same, fp8-e4m3]
    page_size: 64
  - &writes
    name: cache-writes
    operator: cache-write
    sequences: [1/211+1/37+1/32, 1/290+70/70+0/0+19/211]
    heads: 2
    head_dim: [64, 128]
    dtype: [fp16, bf16]
    kv_dtype: [same, fp8-e4m3, fp8-e4m3-fnuz]
    inputs: normal
  - {<<: *writes, name: cache-write-pools, head_dim: 80, dtype: bf16, kv_dtype: same, kv_pool: [stacked, by-page, by-token, by-head], page_size: [1, 544], page_gap: [0, 64]}
  - {<<: *writes, name: cache-write-tiles, head_dim: 64, dtype: bf16, kv_dtype: [same, int8], kv_scale: head, kv_tiles: [keys, both], inputs: outlier}
  - {<<: *writes, name: cache-write-orders, head_dim: 192, v_head_dim: 128, dtype: bf16, kv_dtype: same, k_order: bhsd, v_order: [bhsd, bshd], padding: [0, 5]}
  - {name: cache-write-high-pages, operator: cache-write, batch: 2, q_len: 19, heads: 1, head_dim: 128, page_size: 256, first_page: 66000, inputs: normal}

  # Batches whose totals and maxima look like those of a simpler kind.
  - name: lookalike-batches
    layout: [right-padded, packed, paged]
    packed_q: true
    sequences:
      - 9/70+70/9+33/40+40/33   # self-attention
      - 0/20+3/150+0/0+1/70     # a decode
      - 0/20+0/9+5/150+0/0x3+1/70+2/33
      - 70/70+9/66+1/40         # a prefill
    heads: 2
    causal: [true, false]
    mask: [none, boolean]
    inputs: normal
  - {name: rows-before-chunks, q_len: 150, kv_len: [70, 130], heads: 1, causal: [true, false], chunk: [64, 128], inputs: normal}
  - {name: endless-windows, q_len: [1, 70], kv_len: 150, heads: 2, causal: [true, false], window: [none, 2147483647], window_right: [none, 2147483647], inputs: normal}
  - {name: static-caches, layout: left-padded, spare_slots: 37, batch: 3, q_len: [1, 19], kv_len: 150, heads: 2, causal: [true, false], inputs: normal}
  - {name: nested-prefixes, layout: paged, sequences: [1/300+1/290+1/310+1/280, 19/300+9/290+19/310], heads: 2, shared_prefix: 200, prefix_sharers: 2, common_prefix: 70, inputs: normal}
  - {name: odd-pages, layout: paged, batch: 2, q_len: [1, 19], kv_len: 1400, heads: 1, page_size: [3, 7, 41, 47, 55, 61, 656], inputs: normal}
  - {name: rising-splits, q_len: [1, 9], kv_len: 9000, heads: 8, kv_heads: 1, alibi: true, splits: [1, 40, 130], inputs: normal}
  - {name: flushed-tails, q_len: [1, 9], kv_len: 20k, heads: 2, scale: 0.18, splits: 1, inputs: long-tail}
  - {name: equal-then-ragged, layout: [right-padded, paged], lengths: equal, batch: 3, q_len: [1, 19], kv_len: 150, heads: 2, inputs: normal}
  - {name: rejected-drafts, operator: cached-attention, layout: [right-padded, paged], batch: 5, kv_len: 40, q_len: 4, chunks: 2, heads: 2, inputs: normal}
  - {name: warmed, mode: warmed, layout: [right-padded, paged], batch: 3, q_len: [1, 19], kv_len: 700, heads: 2, splits: [auto, 3], inputs: normal}
  - {name: wider-values-appended, operator: cached-attention, layout: paged, batch: 2, decodes: 1, kv_len: 21, heads: 2, head_dim: 32, v_head_dim: 80, inputs: normal}
  - {name: wider-values-written, operator: cache-write, batch: 2, q_len: 3, kv_len: 21, heads: 2, head_dim: 32, v_head_dim: 80, inputs: normal}
  - {name: many-rows-split, batch: 260, q_len: 2, kv_len: 130, heads: 128, kv_heads: 1, head_dim: 16, splits: 2, inputs: normal}

  # A small part of `training`. A function that was written for inference may rightly have NaN
  # gradients in padding and in rows without keys, and on the CPU it may sum long ones in 16 bits
  # with no config to say so. So those cases ask for `deterministic`, which it declines.
  - &gradients {name: gradients, operator: attention-backward, batch: 2, q_len: same, kv_len: 139, heads: 2, dtype: *halves, inputs: normal}
  - {<<: *gradients, name: gradients-plain, causal: [true, false], head_dim: [64, 128], dtype: *floats}
  - {<<: *gradients, name: gradients-of-groups, heads: 4, kv_heads: 2, layout: [dense, packed]}
  - {<<: *gradients, name: gradients-of-a-chunk, q_len: 70, window: [none, 45]}
  - {<<: *gradients, name: gradients-window, window: 45}
  - {<<: *gradients, name: gradients-softcap, softcap: 1.5}
  - {<<: *gradients, name: gradients-alibi, alibi: drawn}
  - {<<: *gradients, name: gradients-sinks, sinks: true, d_sinks: [false, true]}
  - {<<: *gradients, name: gradients-mask, mask: additive, d_mask: [false, true]}
  - {<<: *gradients, name: gradients-deterministic, deterministic: true}
  - {<<: *gradients, name: gradients-padded, deterministic: true, layout: right-padded, kv_len: 70}
  - {<<: *gradients, name: gradients-without-keys, deterministic: true, kv_len: 70, mask: boolean, masked_rows: true}
  - {<<: *gradients, name: gradients-strides, d_out_order: [bhsd, bshd], grad_order: [bhsd, bshd], dtype: bf16}
  - {<<: *gradients, name: gradients-low-scores, batch: 1, kv_len: [64, 100], mask: [none, additive], dtype: fp16, inputs: steep}
  - {<<: *gradients, name: gradients-sieve, batch: 1, q_len: 70, kv_len: 1090, heads: 1, inputs: sieve}
  - {<<: *gradients, name: gradients-long, deterministic: true, batch: 1, kv_len: 4230, kv_heads: 1, dtype: bf16, inputs: sieve}

  # The engines' forms, beside each layout and each option.
  - &row-scales
    name: token-scales-in-each-layout
    layout: [right-padded, left-padded, packed]
    batch: 3
    q_len: [1, 19]
    kv_len: 150
    heads: 4
    kv_heads: 2
    kv_dtype: fp8-e4m3
    kv_scale: token
    inputs: normal
  - {<<: *row-scales, name: fp4-in-each-layout, kv_dtype: [mxfp4, nvfp4], kv_scale: tensor}
  - {<<: *row-scales, name: trees-in-each-layout, q_len: 19, lengths: ragged, mask: tree, kv_scale: tensor, splits: [1, 3]}
  - <<: *row-scales
    name: formats-with-options
    coverage: pairwise
    layout: [dense, left-padded, packed, paged]
    kv_dtype: [same, int8, fp8-e4m3, mxfp4, nvfp4]
    kv_scale: [tensor, token]
    q_dtype: [same, fp8-e4m3]
    out_dtype: [same, fp8-e4m3]
    window: [none, 50]
    sinks: [false, true]
    softcap: [none, 2]
    alibi: [false, true]
    splits: [1, 3]
    lse: [false, true]
  - name: pages-with-options
    coverage: pairwise
    layout: paged
    sequences: [0/0+1/211+1/64+0/0+1/300, 4/150+4/333+4/128, 1/290+70/170+0/0+19/211]
    heads: 6
    kv_heads: [1, 2]
    packed_q: [false, true]
    page_index: [table, csr]
    page_size: [16, 96]
    kv_pool: [separate, by-page, by-head]
    kv_tiles: [none, keys, both]
    kv_dtype: [same, fp8-e4m3]
    kv_scale: [head, token]
    causal: [true, false]
    window: [none, 50]
    chunk: [none, 100]
    mask: [none, additive]
    shared_prefix: [none, 40]
    sinks: [false, true]
    alibi: [false, true]
    splits: [1, 3]
    lse: [false, true]
    inputs: normal
  - {name: drafts-across-tiles, mask: tree, layout: paged, sequences: [8/132+8/260+5/66, 4/130+4/257+4/34], heads: 4, kv_heads: 2, splits: [1, 3], inputs: normal}
  - {name: high-listed-pages, layout: paged, page_index: csr, batch: 2, q_len: [1, 9], kv_len: 41, heads: 1, head_dim: 128, page_size: [1, 256], first_page: 66k, inputs: normal}
  - {name: lowered-rows-split, batch: 2, q_len: [1, 19], kv_len: 200, heads: 2, dtype: [fp16, bf16], mask: additive, mask_shape: bqk, lowered_rows: true, splits: 3, inputs: normal}
  - {name: freed-chunks-within-a-tile, layout: paged, freed_pages: true, q_len: [1, 9], kv_len: 333, heads: 2, chunk: 100, inputs: normal}
  - {name: wrong-total-alone, operator: cached-attention, layout: [dense, paged], kv_len: 21, heads: 2, decodes: 1, refuse: total-is-capacity, inputs: normal}
  - {name: short-tails-after-a-shared-page, layout: paged, batch: 5, lengths: equal, q_len: [1, 3], kv_len: [41, 63], shared_prefix: 16, heads: [1, 2], kv_heads: 1, inputs: normal}
  - {name: splits-past-a-grid, batch: 257, heads: 256, kv_heads: 1, kv_len: 66, head_dim: 16, splits: 2, inputs: normal}
  - {name: unit-scale, q_len: [1, 9], kv_len: 40, heads: 2, head_dim: 32, scale: 1, inputs: normal}

  # Each tensor has strides of its own. With eight heads, a gap of 1 misaligns one stride alone.
  - {name: middle-gap, <<: *one-case-a-base, middle_gap: 8}
  - {name: outer-gap, <<: *on-half-the-bases, batch: 2, outer_gap: 8}
  - {name: by-position, <<: *on-the-other-half, batch: 2, q_order: sbhd, k_order: sbhd, v_order: sbhd, out_order: sbhd}
  - {name: odd-gaps, batch: 2, q_len: [1, 19], kv_len: 72, heads: 8, layout: [dense, paged], k_order: [bhsd, bshd], middle_gap: [0, 1], outer_gap: [1, 0], inputs: normal, exclude: [{middle_gap: 0, outer_gap: 0}]}
  - {name: scales-apart, batch: 2, q_len: [1, 9], kv_len: 70, heads: 2, kv_dtype: [int8, mxfp4], kv_scale: [block, token], layout: [dense, paged], outer_gap: 8, inputs: normal}
  - {name: steps-middle-gap, <<: *on-steps, dtype: bf16, batch: 2, middle_gap: [1, 8]}
  - {name: steps-outer-gap, <<: *on-steps, dtype: bf16, batch: 2, outer_gap: [1, 8]}
  - {<<: *gradients, name: gradients-gaps, dtype: bf16, middle_gap: [0, 8], outer_gap: [0, 8], d_out_order: sbhd, grad_order: sbhd}
  - name: crowded-forms
    <<: *crowd
    sample: 80
    kv_len: 66..150
    shared_prefix: none
    nan: none
    q_order: [auto, bshd, sbhd]
    k_order: [auto, auto, bhsd, bshd, sbhd]
    out_order: [auto, bshd, sbhd]
    fused_qkv: false
    row_gap: 0
    middle_gap: [0, 0, 3, 8]
    outer_gap: [0, 0, 3, 8]
    head_dim: [20, 36, 64, 128]
    window: [none, none, none, 19]
    chunk: [none, none, none, 50]
    inputs: normal
  - {name: empty-prompts, operator: cached-attention, batch: 3, kv_len: [1, 20], lengths: with-empty, decodes: 1, heads: 2, layout: [right-padded, paged], inputs: normal}
  - {name: refusals-of-one-sequence, operator: cached-attention, batch: 3, kv_len: 13, prompt_window: 16, heads: 1, layout: [dense, paged], refuse: [one-empty, longer-than-prompt], inputs: normal}
  - {name: steps-of-odd-heads, operator: cached-attention, kv_len: 9, decodes: 1, heads: 2, head_dim: [20, 72], kv_dtype: [same, fp8-e4m3], layout: [dense, paged], inputs: normal}
  - {name: least-spans, operator: [attention, cached-attention], q_len: 9, kv_len: 21, heads: 1, causal: [true, false], window: [none, 1], chunk: [none, 1], inputs: normal, exclude: [{window: none, chunk: none}, {window: 1, chunk: 1}]}
  - {name: drafts-on-tiny-pages, operator: cached-attention, kv_len: 7, q_len: [3, 8], chunks: 1, heads: 1, layout: paged, page_size: [1, 3], inputs: normal}
  - {name: scales-beyond-fp16, operator: [attention, cached-attention], q_len: [1, 20], kv_len: 70, heads: 2, dtype: bf16, kv_dtype: [int8, fp8-e4m3], kv_scale: [tensor, head], layout: [dense, paged], inputs: vast, coverage: pairwise}
  - {<<: *gradients, name: gradients-capped-mask, kv_len: 83, dtype: fp16, softcap: 1.5, mask: additive, d_mask: true}
  - name: crowded-steps
    sample: 70
    operator: cached-attention
    batch: [1, 3, 5]
    lengths: [equal, ragged, ragged, with-empty]
    kv_len: 13..90
    q_len: [2, 9]
    chunks: [0, 0, 1]
    decodes: 1
    prompt_window: [none, none, 96]
    padding: [0, 5]
    heads: [2, 6]
    kv_heads: [1, 2]
    head_dim: [20, 40, 64, 72]
    v_head_dim: [same, same, 24, 100]
    dtype: *floats
    kv_dtype: [same, same, same, *bytes]
    kv_scale: [tensor, head]
    rope: [none, half, interleaved]
    rope_dim: [same, 12]
    causal: [true, false]
    window: [none, none, 7]
    chunk: [none, none, 12]
    softcap: [none, 1.5]
    alibi: [false, drawn]
    sinks: [false, true]
    layout: [dense, right-padded, paged, paged]
    page_size: [1, 5, 16, 48]
    q_order: [auto, bshd, sbhd]
    k_order: [auto, auto, bhsd, bshd, sbhd]
    v_order: [auto, bhsd, bshd]
    out_order: [auto, bshd, sbhd]
    misalign: [0, 0, 0, 1]
    middle_gap: [0, 0, 3]
    outer_gap: [0, 0, 8]
    splits: [auto, 2]
    lse: [false, true]
    inputs: normal
    seed: 0..99

  # Each has enough heads, sequences and tiles for every check of a dropout mask.
  - {name: dropout, dropout: 0.25, batch: 2, q_len: same, kv_len: 104, heads: 2, causal: [true, false], dtype: [fp16, bf16], inputs: normal}
  - {name: dropout-packed, dropout: 0.1, layout: packed, batch: 3, q_len: same, kv_len: 150, heads: 4, kv_heads: 2, head_dim: 128, inputs: normal}
  - {name: dropout-gradients, operator: attention-backward, dropout: 0.25, batch: 2, q_len: same, kv_len: 104, heads: 2, dtype: [fp16, bf16], inputs: normal}
