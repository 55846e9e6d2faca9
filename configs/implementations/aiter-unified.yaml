version: 1
name: aiter-unified
description: AITER's unified attention over pages, in Triton (ROCm only)
path: ${data}/adapters/aiter_attention.py:Unified
rounding: []
