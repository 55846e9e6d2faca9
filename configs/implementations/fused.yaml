version: 1
name: fused
description: Tiled online-softmax HIP kernel; with no GPU it runs on the host at wave size 64
path: ${lib}/${device}/libfused.so
promises: {nan_padding: true, full_window: true, splits: true, layouts: true, modes: true, batches: true}
scope:
  operator: [attention, cached-attention]
