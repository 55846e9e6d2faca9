version: 1
name: ggml-flash
description: ggml's flash_attn_ext, as llama.cpp calls it with flash attention on
path: ${data}/adapters/ggml_attention.py:Ggml
options: {graph: flash}
# Some releases sum V in fp16, whatever precision is asked for.
rounding: [fp16-accumulator]
