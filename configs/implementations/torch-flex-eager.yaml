version: 1
name: torch-flex-eager
description: PyTorch FlexAttention without torch.compile, which is unfused
path: ${data}/adapters/torch_flex.py:Flex
options: {compile: false}
# It holds the scores, and then the softmax, in the inputs' dtype.
rounding:
  - scores-16bit
  - normalised-weights-fp16: {dtype: fp16}
scope:
  operator: [attention, attention-backward]
  layout: [dense, right-padded, left-padded, packed]
  kv_dtype: same
  splits: auto
