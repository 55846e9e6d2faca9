version: 1
name: backward-wave32
description: backward on the host at wave size 32, as on RDNA
extends: backward
path: ${lib}/cpu/libbackward.so
options: {host_wave_size: 32}
