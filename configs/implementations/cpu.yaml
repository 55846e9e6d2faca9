version: 1
name: cpu
description: Quick Eigen fp32 kernel, for long lengths with no GPU
path: ${lib}/cpu/libeigen.so
scope:
  operator: [attention, cached-attention]
