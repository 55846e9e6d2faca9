version: 1
name: sliding-window
description: An fp32 prefill with a short window, where whole tiles are masked; made for bisect
implementations: [fused, splitkv]
matrices:
  - name: prefill
    q_len: same
    kv_len: [16..2k*2]
    heads: 1
    dtype: fp32
    window: 10
