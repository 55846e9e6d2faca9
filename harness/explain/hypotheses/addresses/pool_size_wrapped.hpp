#pragma once

#include <fmt/format.h>

#include "harness/explain/hypotheses/addresses/narrow_integers.hpp"
#include "harness/explain/hypotheses/stored_inputs.hpp"

namespace attndiff::explain {

inline Guesses pool_size_wrapped(const Sample& s, size_t /*row*/) {
  Guesses guesses;
  const int64_t bytes = largest_kv_elements(s) * bytes_of(s.problem.inputs.kv_format);
  for (const int bits : exponents_below(bytes + 1, kFewestBits)) {
    guesses.push_back(altered(
        fmt::format(
            "the size of K and V in bytes is taken modulo 2^{}, and loads past that give zeros",
            bits),
        [bits](Model& m) {
          read_moved(m, [bits](const StoredInputs& stored, Role role, const ElementPlace&,
                               int64_t offset) {
            const auto& layout = stored.layout(role);
            int64_t extent = 1;
            for (size_t i = 0; i < layout.shape.size(); ++i)
              extent += (layout.shape[i] - 1) * layout.strides[i];
            const bool is_loaded =
                role == Role::q || offset * bytes_of(layout.format) <
                                       extent * bytes_of(layout.format) % (int64_t{1} << bits);
            return is_loaded ? std::optional(offset) : std::nullopt;
          });
        }));
  }
  return guesses;
}

inline constexpr Hypothesis kPoolSizeWrapped{"pool-size-wrapped", pool_size_wrapped};

}  // namespace attndiff::explain
