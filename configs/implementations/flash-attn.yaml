version: 1
name: flash-attn
description: flash-attention 2's dense and variable-length functions (CK on ROCm)
path: ${data}/adapters/flash_attn_calls.py:Forward
rounding: []
