version: 1
name: transformers-flash2
description: The flash_attention_2 wrapper of transformers, called as GPT-OSS would call it (GPU only)
path: ${data}/adapters/transformers_attention.py:GptOssCall
options: {attention: flash_attention_2}
rounding: []
