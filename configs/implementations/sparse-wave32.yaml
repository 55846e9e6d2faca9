version: 1
name: sparse-wave32
description: sparse on the host at wave size 32, as on RDNA
extends: sparse
path: ${lib}/cpu/libsparse.so
options: {host_wave_size: 32}
