version: 1
name: sparse
description: HIP indexer, top-k and sparse attention; with no GPU it runs on the host at wave size 64
path: ${lib}/${device}/libsparse.so
promises: {reruns: true, layouts: true, nan_padding: true}
scope:
  operator: [indexer, top-k, sparse-attention, sparse-chain]
