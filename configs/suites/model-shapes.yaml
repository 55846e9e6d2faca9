version: 1
name: model-shapes
description: The attention of Llama, Qwen, Gemma, Phi and DeepSeek, whole and on one rank
implementations: [fused, splitkv]
matrices:
  - name: llama-qwen-phi
    model: [llama-2-7b, llama-3-8b, llama-3-70b, qwen2.5-7b, qwen3-32b, phi-2, phi-3-mini, phi-4]
    tp: [1, 2]
    batch: 2
    q_len: [1, 40]
    kv_len: [150, 8k]
    dtype: bf16
    layout: paged
  - name: fp8-decode
    model: [llama-3-70b, qwen3-32b]
    tp: 8
    kv_len: [500, 128k]
    dtype: bf16
    kv_dtype: [fp8-e4m3, fp8-e4m3-fnuz]
    layout: paged
  - name: prefill
    model: [llama-3-8b, qwen2.5-7b, phi-3-mini, gemma-2b]
    tp: 4
    batch: 2
    q_len: same
    kv_len: [100, 2k]
    dtype: bf16
    layout: packed
  - name: gemma-2
    model: gemma-2-9b
    tp: 4
    q_len: [1, 40]
    kv_len: [150, 5k, 8k]
    dtype: bf16
    softcap: 50
    window: [none, 4k]
    inputs: [peaked, telescope-low]   # milder scores are not changed by this cap
    exclude:
      - {window: 4k, kv_len: 150}
  - name: gemma-3
    model: gemma-3-27b
    tp: 8
    q_len: [1, 40]
    kv_len: [1025, 32k]
    dtype: bf16
    window: [none, 1k]
  - name: deepseek-prefill
    model: deepseek-v3-prefill
    tp: [8, 64]
    q_len: same
    kv_len: [100, 2k]
    dtype: bf16
    scale: 0.1352
    inputs: [normal, telescope-low]
    lse: true
  - name: deepseek-decode
    model: deepseek-v3-decode
    tp: [1, 8]
    q_len: [1, 2]
    kv_len: [100, 8k]
    dtype: bf16
    scale: [auto, 0.1352]
    layout: paged
    page_size: 64
    exclude:
      - {scale: auto, inputs: normal}
      - {scale: 0.1352, inputs: telescope}   # its weights are 1 or 0 at any scale
