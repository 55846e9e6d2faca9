version: 1
name: flash-attn
description: flash-attention 2's dense and variable-length functions (CK or Triton on ROCm)
path: ${data}/adapters/flash_attn_calls.py:Forward
timeouts: {call: 5m, load: 10m}
rounding:
  # Before 2.7, flash-attention builds CK to truncate to bf16.
  - output-truncated: {rocm_backend: early-ck, dtype: bf16}
  - subnormal-weights-flushed: {architecture: gfx90a, dtype: fp16}
scope:
  operator: [attention, attention-backward]
  dtype: [fp16, bf16]
  kv_dtype: same
  layout: [dense, packed]
  mask: none
  chunk: none
  align: bottom-right
  sinks: false
  splits: auto
