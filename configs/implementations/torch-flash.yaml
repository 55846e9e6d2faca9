version: 1
name: torch-flash
description: PyTorch SDPA with its flash back end forced
path: ${data}/adapters/torch_sdpa.py:Sdpa
options: {backend: flash}
rounding:
  # CK truncates to bf16 unless it is built not to.
  - output-truncated: {rocm_backend: ck, dtype: bf16}
  # Up to PyTorch 2.5, AOTriton rounds q again after it has scaled it.
  - scaled-q-rounded: {rocm_backend: early-aotriton}
  - subnormal-weights-flushed: {architecture: gfx90a, dtype: fp16}
  # On the CPU, each block's product is added to the gradient itself.
  - gradient-sums-16bit: {device: cpu, operator: attention-backward, dtype: [fp16, bf16]}
scope:
  operator: [attention, attention-backward]
  dtype: [fp16, bf16]
  layout: dense
  kv_dtype: same
  mask: none
  window: none
  chunk: none
  alibi: false
  softcap: none
  sinks: false
  splits: auto
  lse: false
