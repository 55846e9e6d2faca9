version: 1
name: merge-states
description: HIP kernel that merges partial states; with no GPU it runs on the host
path: ${lib}/${device}/libmerge_states.so
promises: {nan_padding: true, batches: true}
scope:
  operator: merge-states
