version: 1
name: sglang-merge
description: SGLang's merge_state_triton
path: ${data}/adapters/engine_merges.py:SglangMerge
rounding: []
scope:
  operator: merge-states
  parts: 2
