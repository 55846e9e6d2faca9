version: 1
name: flash-attn
description: flash-attention 2's dense and variable-length functions (CK or Triton on ROCm)
path: ${data}/adapters/flash_attn_calls.py:Forward
timeouts: {call: 5m, load: 10m}
rounding:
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
