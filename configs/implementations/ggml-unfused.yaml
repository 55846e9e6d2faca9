version: 1
name: ggml-unfused
description: ggml's mul_mat and soft_max_ext, as llama.cpp calls them with flash attention off
path: ${data}/adapters/ggml_attention.py:Ggml
options: {graph: unfused}
# mul_mat rounds the weights to the type of V.
rounding: [normalised-weights-fp16]
