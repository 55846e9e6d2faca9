# Triton's interpreter takes a second or so over each of these. They are in fp16, since it cannot
# multiply bf16, and between them they reach every kernel of the engines' adapters.
version: 1
name: engines-small
description: The part of engines that Triton's interpreter runs with no GPU
implementations: [fused, splitkv, merge-states, cache-write]

x-step: &step {layout: paged, packed_q: true, heads: 4, kv_heads: 2, inputs: normal}
x-mla: &mla {<<: *step, kv_heads: 1, head_dim: 576, v_head_dim: 512, v_in_k: true, scale: 0.1352}

matrices:
  - {name: mixed, <<: *step, kv_pool: by-head, sequences: 1/70+19/19+11/90+0/0}
  - {name: decode, <<: *step, kv_pool: by-page, sequences: 1/40+1/75}
  - {name: decode-fp8, <<: *step, kv_pool: by-page, sequences: 1/70, kv_dtype: fp8-e4m3}
  - {name: window, <<: *step, sequences: 1/100+0/0, window: 40, sinks: true, freed_pages: true}
  - {name: tiled-mixed, <<: *step, kv_tiles: keys, kv_pool: stacked, sequences: [1/70+9/50+0/0, 9/50]}
  - {name: tiled-decode, <<: *step, kv_tiles: both, kv_pool: by-page, sequences: 1/40, kv_dtype: [same, fp8-e4m3]}
  - {name: tiled-window, <<: *step, kv_tiles: keys, kv_pool: stacked, sequences: 1/100, window: 40, freed_pages: true}
  - {name: listed-decode, <<: *step, page_index: csr, page_size: 1, kv_heads: [2, 4], sequences: 1/150+1/1}
  - {name: tree, <<: *step, page_index: csr, page_size: 1, sequences: 6/80+6/6, mask: tree}
  - {name: mla-decode, <<: *mla, sequences: 1/1030, lse: true}
  - {name: mla-drafts, <<: *mla, sequences: 2/40+0/0}
  - {name: merge, operator: merge-states, batch: 9, heads: 2, empty_parts: [some, all], lse: true, inputs: normal}
  - {name: write, operator: cache-write, sequences: 19/40+1/32+0/0, heads: 2, kv_pool: by-page, kv_tiles: [none, keys], inputs: normal}
