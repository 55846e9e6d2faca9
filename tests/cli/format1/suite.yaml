version: 1
name: format1
implementations: [cpu, seeded-lost-key]
matrices:
  - {kv_len: 20011, heads: 1, head_dim: 16, inputs: telescope}
  - {batch: 2, q_len: same, kv_len: 9, kv_heads: 2, dtype: bf16, window: 4, sinks: true, scale: 0.3,
     inputs: normal, layout: paged, page_size: 4, splits: 2}
