version: 1
name: torch-flex
description: PyTorch FlexAttention, compiled for each case's shapes
path: ${data}/adapters/torch_flex.py:Flex
options: {compile: true}
rounding: []
scope:
  operator: attention
  layout: [dense, right-padded, left-padded, packed]
  kv_dtype: same
  splits: auto
