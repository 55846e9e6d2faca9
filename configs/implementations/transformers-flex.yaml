version: 1
name: transformers-flex
description: The flex_attention wrapper of transformers, called as GPT-OSS calls it
path: ${data}/adapters/transformers_attention.py:GptOssCall
options: {attention: flex_attention}
rounding: []
