#pragma once

#include <cmath>

#include "cases/inputs/quantised_cache.hpp"
#include "harness/explain/hypotheses/formats/decode_cache.hpp"

namespace attndiff::explain {

inline Guesses scale_mantissa_dropped(const Sample& s, size_t /*row*/) {
  return guess_if(is_scaled_byte(s.problem.inputs.kv_format),
                  "the scales of K and V keep only their exponents", [](Model& m) {
                    decode_cache(
                        m, [format = m.problem.inputs.kv_format](Role, uint8_t code, double scale) {
                          return decode_byte(format, code) * std::exp2(std::logb(scale));
                        });
                  });
}

inline constexpr Hypothesis kScaleMantissaDropped{"scale-mantissa-dropped", scale_mantissa_dropped};

}  // namespace attndiff::explain
