version: 1
name: splitkv-wave32
description: splitkv on the host at wave size 32, as on RDNA
extends: splitkv
path: ${lib}/cpu/libsplitkv.so
options: {host_wave_size: 32}
