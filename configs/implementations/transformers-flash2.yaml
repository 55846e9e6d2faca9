version: 1
name: transformers-flash2
description: The flash_attention_2 wrapper of transformers, called as GPT-OSS would call it (GPU only)
path: ${data}/adapters/transformers_attention.py:GptOssCall
options: {attention: flash_attention_2}
rounding:
  # Before 2.7, flash-attention builds CK to truncate to bf16.
  - output-truncated: {rocm_backend: early-ck, dtype: bf16}
  - subnormal-weights-flushed: {architecture: gfx90a, dtype: fp16}
scope:
  operator: attention
  dtype: [fp16, bf16]
  kv_dtype: same
  layout: [dense, left-padded]
  causal: true
  mask: none
  chunk: none
  align: bottom-right
  alibi: false
  softcap: none
  splits: auto
  lse: false
