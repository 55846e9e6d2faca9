version: 1
name: torch-varlen
description: PyTorch's varlen_attn (GPU only)
path: ${data}/adapters/torch_varlen.py:Varlen
rounding:
  # CK truncates to bf16 unless it is built not to.
  - output-truncated: {rocm_backend: ck, dtype: bf16}
  - subnormal-weights-flushed: {architecture: gfx90a, dtype: fp16}
scope:
  operator: [attention, attention-backward]
  dtype: [fp16, bf16]
  kv_dtype: same
  layout: [dense, packed]
  mask: none
  chunk: none
  align: bottom-right
  alibi: false
  softcap: none
  sinks: false
