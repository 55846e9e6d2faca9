version: 1
name: revision1
implementations: [fused, seeded-lost-key, sparse]
matrices:
  - {kv_len: 20011, heads: 1, head_dim: 16, inputs: telescope}
  - {q_len: 3, kv_len: 40, heads: 8, kv_heads: 2, sinks: true, inputs: normal}
  - {kv_len: 40, kv_dtype: fp8-e4m3, layout: paged, inputs: normal}
  - {operator: cached-attention, kv_len: 9, decodes: 1, rope: half, inputs: normal}
  - {operator: sparse-chain, kv_len: 80, top_k: 16, index_heads: 4, dtype: bf16, inputs: normal}
