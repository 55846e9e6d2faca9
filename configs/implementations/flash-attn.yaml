version: 1
name: flash-attn
description: flash-attention 2's dense and variable-length functions (CK on ROCm)
path: ${data}/adapters/flash_attn_calls.py:Forward
rounding: []
scope:
  operator: attention
  dtype: [fp16, bf16]
  kv_dtype: same
  layout: [dense, packed]
  mask: none
  chunk: none
  align: bottom-right
  sinks: false
  splits: auto
