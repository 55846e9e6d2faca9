#pragma once

// Marks a function that host and device code both call. It is spelled with attributes so that
// this folder needs no runtime header.
#if defined(__CUDACC__) || defined(__HIP__)
#define ATTNDIFF_HOST_DEVICE __attribute__((host)) __attribute__((device))
// For the next loop, which unrolled would overflow a GPU's instruction cache.
#define ATTNDIFF_KEEP_LOOP _Pragma("unroll 1")
#else
#define ATTNDIFF_HOST_DEVICE
#define ATTNDIFF_KEEP_LOOP
#endif
