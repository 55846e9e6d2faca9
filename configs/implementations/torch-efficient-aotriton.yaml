version: 1
name: torch-efficient-aotriton
description: PyTorch SDPA's memory-efficient back end on AOTriton (ROCm only)
extends: torch-efficient
options: {rocm: aotriton}
