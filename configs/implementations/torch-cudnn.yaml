version: 1
name: torch-cudnn
description: PyTorch SDPA with its cuDNN back end forced (NVIDIA only)
path: ${data}/adapters/torch_sdpa.py:Sdpa
options: {backend: cudnn}
rounding: []
# PyTorch holds this back end to be non-deterministic, and declines it under
# torch.use_deterministic_algorithms. Long GQA decodes do change bits between reruns.
promises: {reruns: false}
scope:
  operator: [attention, attention-backward]
  dtype: [fp16, bf16]
  layout: [dense, right-padded, left-padded]
  kv_dtype: same
  softcap: none
  sinks: false
  splits: auto
  lse: false
