version: 1
name: torch-varlen
description: PyTorch's varlen_attn (GPU only)
path: ${data}/adapters/torch_varlen.py:Varlen
rounding: []
