// One element of a floating-point tensor whose format is known only at run time.
#pragma once

#include <cstdint>

#include "numeric/formats.hpp"

namespace attndiff {

ATTNDIFF_HOST_DEVICE inline float load_element(Format format, const void* data, int64_t index) {
  if (format == Format::fp32) return static_cast<const float*>(data)[index];
  if (format == Format::fp16) return to_float(static_cast<const Fp16*>(data)[index]);
  return to_float(static_cast<const Bf16*>(data)[index]);
}

ATTNDIFF_HOST_DEVICE inline void store_element(Format format, void* data, int64_t index,
                                               float value) {
  if (format == Format::fp32) {
    static_cast<float*>(data)[index] = value;
  } else if (format == Format::fp16) {
    static_cast<Fp16*>(data)[index] = from_float<Fp16>(value);
  } else {
    static_cast<Bf16*>(data)[index] = from_float<Bf16>(value);
  }
}

}  // namespace attndiff
