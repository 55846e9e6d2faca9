# Attention shapes, from each model's published config. A model sets only these axes: add `window`
# and `sinks` in the matrix for the layers that have them.
gpt2: {heads: 12, kv_heads: 12, head_dim: 64}
gpt-oss-20b: {heads: 64, kv_heads: 8, head_dim: 64}
gpt-oss-120b: {heads: 64, kv_heads: 8, head_dim: 64}
llama-2-7b: {heads: 32, kv_heads: 32, head_dim: 128}
llama-3-8b: {heads: 32, kv_heads: 8, head_dim: 128}
llama-3-70b: {heads: 64, kv_heads: 8, head_dim: 128}
mistral-7b: {heads: 32, kv_heads: 8, head_dim: 128}
qwen2.5-7b: {heads: 28, kv_heads: 4, head_dim: 128}
gemma-2b: {heads: 8, kv_heads: 1, head_dim: 256}
gemma-2-9b: {heads: 16, kv_heads: 8, head_dim: 256}
phi-2: {heads: 32, kv_heads: 32, head_dim: 80}
phi-3-mini: {heads: 32, kv_heads: 32, head_dim: 96}
falcon-7b: {heads: 71, kv_heads: 1, head_dim: 64}
qwen3-32b: {heads: 64, kv_heads: 8, head_dim: 128}
gemma-3-27b: {heads: 32, kv_heads: 16, head_dim: 128}
llama-4-scout: {heads: 40, kv_heads: 8, head_dim: 128}
qwen3-next-80b: {heads: 16, kv_heads: 2, head_dim: 256}
phi-4: {heads: 40, kv_heads: 10, head_dim: 128}
# MLA as engines run it: expanded to whole heads in a prefill, and absorbed into one latent head in
# a decode. Here the absorbed V is a tensor of its own, not a view of K.
deepseek-v3-prefill: {heads: 128, kv_heads: 128, head_dim: 192, v_head_dim: 128}
deepseek-v3-decode: {heads: 128, kv_heads: 1, head_dim: 576, v_head_dim: 512}
# For the sparse operators. V4's shapes are those of its layers with an indexer, as ports quote them.
deepseek-v3.2: {operator: sparse-chain, heads: 128, record: v3.2, top_k: 2048, scale: 0.1352}
deepseek-v4-flash: {operator: sparse-chain, heads: 64, record: v4, compress_ratio: 4, top_k: 512}
deepseek-v4-pro: {operator: sparse-chain, heads: 128, record: v4, compress_ratio: 4, top_k: 1024}
