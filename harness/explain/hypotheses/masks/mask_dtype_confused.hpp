#pragma once

#include "harness/explain/hypotheses/masks/stored_mask.hpp"

namespace attndiff::explain {

/// Element `index` of the mask, if its bytes were those of a 16-bit format.
inline float misread_bias(const StoredMask& mask, int64_t index, Format stored, Format read_as) {
  uint16_t bits = 0;
  if (stored == Format::fp32) {
    bits = static_cast<uint16_t>(bits_of(mask.element(index / 2)) >> (index % 2 * 16));
  } else {
    const float bias = mask.element(index);
    bits = stored == Format::fp16 ? from_float<Fp16>(bias).bits : from_float<Bf16>(bias).bits;
  }
  return read_as == Format::fp16 ? to_float(Fp16{bits}) : to_float(Bf16{bits});
}

inline bool mask_can_be_misread(const Case& c) {
  return c.mask_dtype && c.dtype != Format::fp32;
}

inline Guesses mask_dtype_confused(const Sample& s, size_t /*row*/) {
  return guess_if(mask_can_be_misread(s.axes), "the mask's bytes are read in the dtype of Q",
                  [](Model& m) {
                    if (!mask_can_be_misread(m.sample.axes)) return;
                    m.source.add_mask = {};
                    m.rescore([mask = StoredMask(m.problem), &c = m.sample.axes](
                                  const RowId& row, int64_t key, double score) {
                      return score + misread_bias(mask, mask.row_number(row) * mask.pitch() + key,
                                                  *c.mask_dtype, c.dtype);
                    });
                  });
}

inline constexpr Hypothesis kMaskDtypeConfused{"mask-dtype-confused", mask_dtype_confused};

}  // namespace attndiff::explain
