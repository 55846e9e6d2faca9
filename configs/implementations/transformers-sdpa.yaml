version: 1
name: transformers-sdpa
description: The sdpa wrapper of transformers, called as GPT-OSS would call it
path: ${data}/adapters/transformers_attention.py:GptOssCall
options: {attention: sdpa}
rounding: []
