version: 1
name: decomposed
description: hipBLASLt or cuBLASLt GEMMs around a softmax kernel; with no GPU, plain loops on the host
path: ${lib}/${device}/libdecomposed.so
promises: {nan_padding: true, full_window: true, splits: true}
scope:
  operator: [attention, cached-attention]
