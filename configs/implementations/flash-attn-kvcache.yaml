version: 1
name: flash-attn-kvcache
description: flash-attention 2's KV-cache function, with splits, appending and RoPE (CK on ROCm)
path: ${data}/adapters/flash_attn_calls.py:KvCache
rounding: []
scope:
  operator: [attention, cached-attention]
  dtype: [fp16, bf16]
  kv_dtype: same
  layout: [dense, right-padded, left-padded]
  mask: none
  chunk: none
  align: bottom-right
  sinks: false
