version: 1
name: splitkv
description: Split-KV HIP kernel with a merge step; with no GPU it runs on the host at wave size 64
path: ${lib}/${device}/libsplitkv.so
promises: {reruns: true, layouts: true}
