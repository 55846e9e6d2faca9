version: 1
name: torch-flash-ck
description: PyTorch SDPA's flash back end on Composable Kernel (ROCm only)
extends: torch-flash
options: {rocm: ck}
