version: 1
name: ggml-unfused
description: ggml's mul_mat and soft_max_ext, as llama.cpp calls them with flash attention off
path: ${data}/adapters/ggml_attention.py:Ggml
options: {graph: unfused}
rounding:
  # mul_mat rounds the weights to the type of V, and on a GPU may convert any type to fp16.
  - normalised-weights-fp16: {dtype: fp16, kv_dtype: same}
  - normalised-weights-fp16: {device: gpu}
  # Q is converted to the type of K's dot product.
  - q-int8: {kv_dtype: [q8_0, q4_0]}
scope:
  operator: attention
  layout: [dense, right-padded, left-padded, packed]
  kv_dtype: [same, q8_0, q4_0]
  splits: auto
  lse: false
  mode: eager
