#pragma once

#include "cases/inputs/quantised_cache.hpp"
#include "harness/explain/hypotheses/formats/decode_cache.hpp"

namespace attndiff::explain {

inline Guesses wrong_fp8_encoding(const Sample& s, size_t /*row*/) {
  const Format stored = s.problem.inputs.kv_format;
  if (!is_scaled_byte(stored)) return {};
  Guesses guesses;
  for (const auto& [format, name] : {std::pair{Format::e4m3, "e4m3 (OCP)"},
                                     {Format::e4m3_fnuz, "e4m3 (FNUZ)"},
                                     {Format::e5m2, "e5m2 (OCP)"},
                                     {Format::e5m2_fnuz, "e5m2 (FNUZ)"}}) {
    if (format == stored) continue;
    guesses.push_back(
        altered(std::string("the cache's bytes are read as ") + name, [as = format](Model& m) {
          decode_cache(
              m, [as](Role, uint8_t code, double scale) { return decode_byte(as, code) * scale; });
        }));
  }
  return guesses;
}

inline constexpr Hypothesis kWrongFp8Encoding{"wrong-fp8-encoding", wrong_fp8_encoding};

}  // namespace attndiff::explain
