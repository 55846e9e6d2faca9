version: 1
name: fused-wave32
description: fused on the host at wave size 32, as on RDNA
extends: fused
path: ${lib}/cpu/libfused.so
options: {host_wave_size: 32}
