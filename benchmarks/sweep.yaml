version: 1
name: benchmark-sweep
description: The sweep that torch_sweep.py does without attndiff
implementations: [torch-flash, torch-efficient, torch-cudnn]
matrices:
  - name: prefill-and-decode
    q_len: [same, 1]
    kv_len: [1k, 2k, 4k, 8k, 16k, 32k, 64k, 128k]
    heads: 8
    head_dim: [64, 128]
    dtype: [fp16, bf16]
