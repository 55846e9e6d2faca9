version: 1
name: torch-flash-aotriton
description: PyTorch SDPA's flash back end on AOTriton (ROCm only)
extends: torch-flash
options: {rocm: aotriton}
