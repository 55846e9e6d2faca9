version: 1
name: flashinfer-decode
description: FlashInfer's paged decode, without tensor cores
path: ${data}/adapters/flashinfer_batch.py:Decode
options: {tensor_cores: false}
# Each split stores its output in the dtype before the merge.
rounding: [split-partials-16bit]
