version: 1
name: vllm-gather
description: vLLM's cp_mha_gather_cache, which feeds AITER's extends; PyTorch attends
path: ${data}/adapters/vllm_cache.py:Gather
timeouts: {call: 5m, load: 10m}
rounding: []
scope:
  operator: attention
  layout: paged
  dtype: [fp16, bf16]
  kv_dtype: [same, fp8-e4m3, fp8-e4m3-fnuz]
  page_size: 16..4096+16
  kv_tiles: none
  head_dim: [64, 128, 256]
  v_head_dim: same
  causal: true
  window: none
  mask: none
  align: bottom-right
  window_right: none
  chunk: none
  softcap: none
  alibi: false
  sinks: false
  lse: false
  splits: auto
  mode: eager
