version: 1
name: torch-efficient
description: PyTorch SDPA with its memory-efficient back end forced (GPU only)
path: ${data}/adapters/torch_sdpa.py:Sdpa
options: {backend: efficient}
rounding: []
scope:
  operator: attention
  layout: [dense, right-padded, left-padded]
  kv_dtype: same
  softcap: none
  sinks: false
  splits: auto
  lse: false
