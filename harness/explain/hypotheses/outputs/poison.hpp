#pragma once

#include <algorithm>
#include <cmath>

#include "harness/explain/hypotheses/outputs/edited_rows.hpp"

namespace attndiff::explain {

/// The bits of an element that holds the poison, once it is a float.
inline uint32_t widened_poison(Format dtype, uint16_t poison) {
  if (dtype == Format::fp32) return poison * 0x10001U;
  return bits_of(dtype == Format::fp16 ? to_float(Fp16{poison}) : to_float(Bf16{poison}));
}

/// Whether a row holds a NaN that was made of this poison. A copy keeps its payload, and so does
/// arithmetic on a CPU or an AMD GPU, but for the quiet bit.
inline bool bears_payload(const Sample& s, size_t row, uint16_t poison) {
  constexpr uint32_t kPayload = 0x3FFFFF;
  return std::ranges::any_of(s.output(row), [&](float value) {
    const uint32_t payload = bits_of(value) & kPayload;
    return std::isnan(value) && (payload == (poison * 0x10001U & kPayload) ||
                                 payload == (widened_poison(s.problem.dtype, poison) & kPayload));
  });
}

/// Rounding to 16 bits may lose the payload, so there any NaN may have come from the poison.
inline Guesses poison_read(const Sample& s, size_t row, uint16_t poison, std::string text) {
  if (is_finite_row(s, row) || s.has_unwritten_rows) return {};
  return {edited(std::move(text), [poison](const Sample& sample, size_t at,
                                           std::span<double> output, RowStats&) {
    const bool is_marked = bears_payload(sample, at, poison);
    const bool may_be = sample.problem.dtype != Format::fp32 && !is_finite_row(sample, at);
    if (is_marked || may_be) std::ranges::fill(output, kNotANumber);
    return is_marked;
  })};
}

}  // namespace attndiff::explain
