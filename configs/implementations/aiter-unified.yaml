version: 1
name: aiter-unified
description: AITER's unified attention over pages, in Triton (ROCm only)
path: ${data}/adapters/aiter_attention.py:Unified
rounding: []
scope:
  operator: attention
  dtype: [fp16, bf16]
  kv_dtype: same
  layout: paged
  page_size: 16..256+16
  mask: none
  chunk: none
  align: bottom-right
  splits: auto
