version: 1
name: transformers-eager
description: GPT-OSS's own eager attention in transformers
path: ${data}/adapters/transformers_attention.py:GptOssCall
options: {attention: eager}
# It holds the scores, and then the softmax, in the inputs' dtype.
rounding:
  - scores-16bit
  - normalised-weights-fp16: {dtype: fp16}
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
