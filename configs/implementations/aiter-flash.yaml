version: 1
name: aiter-flash
description: AITER's dense and variable-length flash attention (ROCm only)
path: ${data}/adapters/aiter_attention.py:Flash
# AITER builds CK to truncate to bf16, unless CK_TILE_FLOAT_TO_BFLOAT16_DEFAULT says otherwise.
rounding: [output-truncated]
scope:
  operator: attention
  dtype: [fp16, bf16]
  kv_dtype: same
  layout: [dense, packed]
  mask: none
  chunk: none
  align: bottom-right
  splits: auto
