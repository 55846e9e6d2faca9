#pragma once

#include "cases/inputs/quantised_cache.hpp"
#include "harness/explain/hypotheses/formats/decode_cache.hpp"

namespace attndiff::explain {

inline Guesses descale_dropped(const Sample& s, size_t /*row*/) {
  if (!is_scaled_byte(s.problem.inputs.kv_format)) return {};
  const auto dropped = [](const char* text, bool in_k, bool in_v) {
    return altered(text, [=](Model& m) {
      decode_cache(
          m, [=, format = m.problem.inputs.kv_format](Role role, uint8_t code, double scale) {
            return decode_byte(format, code) * ((role == Role::k ? in_k : in_v) ? 1 : scale);
          });
    });
  };
  return {dropped("the scales of K and V are taken as 1", true, true),
          dropped("the scale of K is taken as 1", true, false),
          dropped("the scale of V is taken as 1", false, true)};
}

inline constexpr Hypothesis kDescaleDropped{
    .name = "descale-dropped", .propose = descale_dropped, .refines = "wrong-scale"};

}  // namespace attndiff::explain
