version: 1
name: transformers-sdpa
description: The sdpa wrapper of transformers, called as GPT-OSS would call it
path: ${data}/adapters/transformers_attention.py:GptOssCall
options: {attention: sdpa}
# As for torch-flash and torch-efficient, whose kernels it reaches.
rounding:
  - output-truncated: {rocm_backend: ck, dtype: bf16}
  - scaled-q-rounded: {rocm_backend: early-aotriton}
  - subnormal-weights-flushed: {architecture: gfx90a, dtype: fp16}
scope:
  operator: attention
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
