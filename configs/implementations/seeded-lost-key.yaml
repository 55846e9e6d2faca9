version: 1
name: seeded-lost-key
description: splitkv with a seeded fault that loses one key past a certain length
path: ${lib}/${device}/libseeded.so
options:
  wraps: ${lib}/${device}/libsplitkv.so
  from: 20011
scope:
  operator: [attention, cached-attention]
