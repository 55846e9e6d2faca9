# Where `attndiff hunt` starts. Each matrix is one kind of call, and its cases are tried in turn until
# the implementation takes one. They are tiny, and between them suit even a narrow kernel.
version: 1
name: footholds

x-plain: &plain {kv_len: 70, inputs: normal, head_dim: [64, 128], dtype: [fp16, bf16, fp32]}
x-paged: &paged {<<: *plain, layout: paged, batch: 2, kv_heads: 2, dtype: [fp16, bf16]}
x-mla: &mla
  {<<: *paged, heads: 16, kv_heads: 1, head_dim: 576, v_head_dim: 512, v_in_k: true, dtype: [bf16, fp16]}
x-sparse: &sparse {kv_len: 70, inputs: normal, layout: [dense, paged, packed], page_size: [64, 1]}

matrices:
  - {name: decode, <<: *plain, causal: [true, false]}
  - {name: prefill, <<: *plain, q_len: same, kv_len: [70, 128], heads: 2, causal: [true, false]}
  - {name: padded, <<: *plain, q_len: [1, same], kv_len: 40, batch: 2, layout: [right-padded, left-padded]}
  - {name: packed, <<: *plain, q_len: same, kv_len: 40, batch: 2, layout: packed}
  - {name: paged-decode, <<: *paged, page_size: [16, 256, 1], packed_q: [false, true]}
  - {name: paged-extend, <<: *paged, q_len: 5, page_size: [16, 256, 1], packed_q: [true, false]}
  - {name: paged-list, <<: *paged, page_index: csr, page_size: [1, 16], packed_q: [true, false]}
  - {name: paged-tiles, <<: *paged, kv_tiles: [keys, both], packed_q: [true, false]}
  - {name: mla-decode, <<: *mla, page_size: [64, 16, 1], packed_q: [false, true], page_index: [table, csr]}
  - {name: mla-prefill, <<: *plain, q_len: same, kv_len: 40, heads: 2, head_dim: 192, v_head_dim: 128, layout: [packed, dense]}
  - {name: cache-steps, <<: *plain, operator: cached-attention, kv_len: 20, heads: 2, decodes: 1, layout: [dense, paged], page_size: 256}
  - {name: indexer, <<: *sparse, operator: indexer}
  - {name: top-k, <<: *sparse, operator: top-k}
  - {name: sparse-attention, <<: *sparse, operator: sparse-attention, heads: 16, dtype: bf16, record: [v3.2, v4]}
  - {name: sparse-chain, <<: *sparse, operator: sparse-chain, heads: 16, dtype: bf16}
  - {name: gradients, <<: *plain, operator: attention-backward, q_len: same, kv_len: [70, 128], batch: 2, heads: 2, kv_heads: [1, 2], layout: [dense, packed]}
  - {name: merge, operator: merge-states, batch: 3, inputs: normal, dtype: [fp16, bf16, fp32], lse: [true, false]}
  - {name: write, operator: cache-write, q_len: 5, kv_len: 40, batch: 2, inputs: normal, dtype: [fp16, bf16], kv_tiles: [none, keys]}
