version: 1
name: torch-flex
description: PyTorch FlexAttention, compiled for each case's shapes
path: ${data}/adapters/torch_flex.py:Flex
timeouts: {call: 5m, load: 10m}
options: {compile: true}
rounding:
  - subnormal-weights-flushed: {architecture: gfx90a, dtype: fp16}
# Only the gradient of a mask is summed with atomics.
promises: {reruns: {except: {d_mask: true}}}
scope:
  operator: [attention, attention-backward]
  layout: [dense, right-padded, left-padded, packed]
  kv_dtype: same
  splits: auto
