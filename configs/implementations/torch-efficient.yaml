version: 1
name: torch-efficient
description: PyTorch SDPA with its memory-efficient back end forced (GPU only)
path: ${data}/adapters/torch_sdpa.py:Sdpa
options: {backend: efficient}
rounding:
  # CK truncates to bf16 unless it is built not to.
  - output-truncated: {rocm_backend: ck, dtype: bf16}
  # Up to PyTorch 2.5, AOTriton rounds q again after it has scaled it.
  - scaled-q-rounded: {rocm_backend: early-aotriton}
  - subnormal-weights-flushed: {architecture: gfx90a, dtype: fp16}
scope:
  operator: [attention, attention-backward]
  layout: [dense, right-padded, left-padded]
  kv_dtype: same
  softcap: none
  sinks: false
  splits: auto
  lse: false
