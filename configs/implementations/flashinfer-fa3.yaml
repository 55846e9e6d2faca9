version: 1
name: flashinfer-fa3
description: FlashInfer's paged and ragged prefill, with its fa3 kernels (Hopper only)
path: ${data}/adapters/flashinfer_batch.py:Prefill
options: {backend: fa3}
rounding: []
