# GPT-OSS on MI300X hung under one ROCm release and repeated itself under the next. Every layer has
# sinks, and every other layer a 128-key window.
version: 1
name: gpt-oss-sinks
description: GPT-OSS shapes with sinks, with and without its window
implementations: [fused, splitkv]
exclude:
  - {window: 128, kv_len: 1..128}   # it would hide no key
matrices:
  - name: decode
    model: gpt-oss-20b
    tp: [1, 8]
    kv_len: [1, 127..129, 1k, 8k, 128k]
    dtype: bf16
    window: [none, 128]
    sinks: true
  - name: prefill
    model: gpt-oss-20b
    tp: [1, 8]
    q_len: same
    kv_len: [7, 129, 1k, 4k]
    dtype: bf16
    window: [none, 128]
    sinks: true
  - name: generation-batch
    model: gpt-oss-20b
    tp: 8
    batch: 3
    q_len: [1, same]
    kv_len: [150, 2k]
    dtype: [fp16, bf16]
    window: [none, 128]
    sinks: true
    layout: [left-padded, packed]
  - name: splits
    model: gpt-oss-20b
    tp: 8
    kv_len: [300, 32k]
    dtype: bf16
    sinks: true
    splits: [1, 2, 16]
    lse: true
