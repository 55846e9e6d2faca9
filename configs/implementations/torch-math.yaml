version: 1
name: torch-math
description: PyTorch SDPA with its unfused math back end forced
path: ${data}/adapters/torch_sdpa.py:Sdpa
options: {backend: math}
rounding: []
# Its backward pass has no atomics.
promises: {reruns: true}
scope:
  operator: [attention, attention-backward]
  layout: [dense, right-padded, left-padded]
  kv_dtype: same
  softcap: none
  sinks: false
  splits: auto
  lse: false
