version: 1
name: flashinfer-decode-tc
description: FlashInfer's paged decode, on tensor cores
path: ${data}/adapters/flashinfer_batch.py:Decode
options: {tensor_cores: true}
# Each split stores its output in the dtype before the merge.
rounding: [split-partials-16bit]
