version: 1
name: torch-cudnn
description: PyTorch SDPA with its cuDNN back end forced (NVIDIA only)
path: ${data}/adapters/torch_sdpa.py:Sdpa
options: {backend: cudnn}
rounding: []
