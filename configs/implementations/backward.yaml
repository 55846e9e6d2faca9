version: 1
name: backward
description: Tiled HIP backward pass, with fused as its forward pass; with no GPU it runs on the host at wave size 64
path: ${lib}/${device}/libbackward.so
promises: {reruns: true, nan_padding: true, full_window: true, layouts: true, modes: true, batches: true}
scope:
  operator: [attention-backward, attention]
