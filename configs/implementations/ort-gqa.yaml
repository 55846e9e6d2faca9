version: 1
name: ort-gqa
description: ONNX Runtime's GroupQueryAttention, with its cache updated in place
path: ${data}/adapters/ort_gqa.py:GroupQueryAttention
rounding: []
scope:
  operator: [attention, cached-attention]
  layout: [dense, right-padded]
  align: bottom-right
  splits: auto
  lse: false
  mode: eager
