version: 1
name: aiter-paged
description: AITER's paged decode, paged_attention_v1 (ROCm only)
path: ${data}/adapters/aiter_attention.py:Paged
# Each partition of 256 keys stores its output in the dtype before the merge.
rounding: [split-partials-16bit]
