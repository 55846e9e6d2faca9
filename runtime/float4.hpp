// Four floats that move and multiply together: one wide load on a GPU, one register on the host.
#pragma once

#include <cstdint>

#include "numeric/formats.hpp"
#include "runtime/hip.hpp"

#if defined(ATTNDIFF_HIP_ON_HOST) && (defined(__FMA__) || defined(__F16C__))
#include <immintrin.h>
#endif

namespace attndiff {

#ifdef ATTNDIFF_HIP_ON_HOST
using Float4 = float __attribute__((vector_size(16)));
#else
struct alignas(16) Float4 {
  __device__ float& operator[](int i) { return values[i]; }
  __device__ float operator[](int i) const { return values[i]; }
  float values[4];
};
#endif

/// a * b + c, rounded once where the hardware can.
__device__ __forceinline__ Float4 multiply_add(const Float4& a, float b, const Float4& c) {
#if defined(ATTNDIFF_HIP_ON_HOST) && defined(__FMA__)
  return _mm_fmadd_ps(a, _mm_set1_ps(b), c);
#elif defined(ATTNDIFF_HIP_ON_HOST) && !defined(__FP_FAST_FMAF)
  return a * b + c;
#else
  return Float4{fmaf(a[0], b, c[0]), fmaf(a[1], b, c[1]), fmaf(a[2], b, c[2]), fmaf(a[3], b, c[3])};
#endif
}

/// The first four values of the first argument's type that are packed in `words`.
__device__ __forceinline__ Float4 unpack4(float /*type*/, const uint32_t* words) {
  return Float4{float_of(words[0]), float_of(words[1]), float_of(words[2]), float_of(words[3])};
}

__device__ __forceinline__ Float4 unpack4(Bf16 /*type*/, const uint32_t* words) {
  return Float4{float_of(words[0] << 16), float_of(words[0] & 0xFFFF0000U),
                float_of(words[1] << 16), float_of(words[1] & 0xFFFF0000U)};
}

__device__ __forceinline__ Float4 unpack4(Fp16 /*type*/, const uint32_t* words) {
#if defined(ATTNDIFF_HIP_ON_HOST) && defined(__F16C__)
  return _mm_cvtph_ps(_mm_set_epi32(0, 0, static_cast<int>(words[1]), static_cast<int>(words[0])));
#else
  const auto low_half = [](uint32_t word) {
#ifdef ATTNDIFF_HIP_ON_HOST
    return to_float(Fp16{static_cast<uint16_t>(word)});
#else
    return __half2float(__ushort_as_half(static_cast<uint16_t>(word)));
#endif
  };
  return Float4{low_half(words[0]), low_half(words[0] >> 16), low_half(words[1]),
                low_half(words[1] >> 16)};
#endif
}

}  // namespace attndiff
