version: 1
name: long-decode
description: One small decode at lengths up to 1M keys; made for bisect
implementations: [splitkv]
matrices:
  - name: decode
    kv_len: [1k..1M*4]
    heads: 2
    kv_heads: 1
