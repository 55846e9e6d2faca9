version: 1
name: torch-efficient-ck
description: PyTorch SDPA's memory-efficient back end on Composable Kernel (ROCm only)
extends: torch-efficient
options: {rocm: ck}
