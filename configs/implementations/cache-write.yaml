version: 1
name: cache-write
description: HIP kernel that writes tokens to a paged cache; with no GPU it runs on the host
path: ${lib}/${device}/libcache_write.so
promises: {layouts: true}
scope:
  operator: cache-write
