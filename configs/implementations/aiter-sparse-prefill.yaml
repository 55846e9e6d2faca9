version: 1
name: aiter-sparse-prefill
description: aiter-sparse with AITER's prefill top-k (ROCm only)
extends: aiter-sparse
options: {top_k: prefill}
