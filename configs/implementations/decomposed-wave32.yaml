version: 1
name: decomposed-wave32
description: decomposed on the host at wave size 32, as on RDNA
extends: decomposed
path: ${lib}/cpu/libdecomposed.so
options: {host_wave_size: 32}
