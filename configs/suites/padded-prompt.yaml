# A first prompt shorter than its fixed window made a GroupQueryAttention compute a negative past.
# kv_len is the prompt's length. Each result records the path that ran.
version: 1
name: padded-prompt
description: Short first prompts in a 128-row window, RoPE and a cache updated in place
implementations: [fused, decomposed]
max_rel_l2: 0.01
matrices:
  - name: prompt-then-decode
    operator: cached-attention
    kv_len: [1, 5, 22, 128]
    prompt_window: 128
    padding: 128
    decodes: 1
    kv_heads: 2
    head_dim: [64, 96, 128, 256]
    dtype: [fp16, fp32]
    kv_dtype: [same, int8]
    rope: half
  - name: rope-forms
    operator: cached-attention
    batch: 2
    lengths: ragged
    kv_len: 22
    prompt_window: 128
    padding: 128
    q_len: 3
    chunks: 1
    decodes: 2
    kv_heads: 2
    rope: [half, interleaved]
    rope_dim: [same, 32]
  - name: refusals
    operator: cached-attention
    kv_len: [5, 22]
    prompt_window: 128
    padding: 128
    decodes: 1
    kv_heads: 2
    kv_dtype: [same, int8]
    rope: half
    refuse: [padded-after-past, total-is-tokens, total-is-capacity]
