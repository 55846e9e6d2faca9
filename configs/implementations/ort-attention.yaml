version: 1
name: ort-attention
description: The standard ONNX Attention operator in ONNX Runtime
path: ${data}/adapters/ort_attention.py:Attention
# In fp16, the CPU provider stores the scores and then the weights in that type.
rounding:
  - scores-16bit
  - normalised-weights-fp16: {dtype: fp16}
scope:
  operator: attention
  layout: [dense, right-padded, left-padded, packed]
  kv_dtype: same
  sinks: false
  splits: auto
  lse: false
  mode: eager
