version: 1
name: splitkv
description: Split-KV HIP kernel with a merge step; with no GPU it runs on the host at wave size 64
path: ${lib}/${device}/libsplitkv.so
promises: {nan_padding: true, layouts: true, modes: true}
scope:
  operator: [attention, cached-attention]
