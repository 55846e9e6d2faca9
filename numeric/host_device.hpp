#pragma once

// Marks a function that host and device code both call. It is spelled with attributes so that
// this folder needs no runtime header.
#if defined(__CUDACC__) || defined(__HIP__)
#define ATTNDIFF_HOST_DEVICE __attribute__((host)) __attribute__((device))
#else
#define ATTNDIFF_HOST_DEVICE
#endif

// For the next loop, which unrolled would overflow a GPU's instruction cache.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define ATTNDIFF_KEEP_LOOP _Pragma("unroll 1")
#else
#define ATTNDIFF_KEEP_LOOP
#endif
