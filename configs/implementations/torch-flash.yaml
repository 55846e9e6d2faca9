version: 1
name: torch-flash
description: PyTorch SDPA with its flash back end forced
path: ${data}/adapters/torch_sdpa.py:Sdpa
options: {backend: flash}
rounding: []
