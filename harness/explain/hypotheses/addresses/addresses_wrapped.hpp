#pragma once

#include <fmt/format.h>

#include "harness/explain/hypotheses/addresses/narrow_integers.hpp"
#include "harness/explain/hypotheses/stored_inputs.hpp"

namespace attndiff::explain {

inline Guesses addresses_wrapped(const Sample& s, size_t /*row*/) {
  struct Tensors {
    const char* text;
    bool k, v;
  };
  Guesses guesses;
  for (const int bits : exponents_below(largest_kv_elements(s), kFewestBits)) {
    const int64_t limit = int64_t{1} << bits;
    for (const Tensors in :
         {Tensors{"K and V", true, true}, {"K", true, false}, {"V", false, true}}) {
      const auto add = [&](const char* what, int64_t lowest) {
        guesses.push_back(altered(
            fmt::format("offsets into {} {} at 2^{} elements ({} bytes)", in.text, what, bits,
                        limit * bytes_of(s.problem.inputs.kv_format)),
            [=](Model& m) {
              read_moved(m,
                         [=](const StoredInputs&, Role role, const ElementPlace&, int64_t offset) {
                           const bool wraps = role != Role::q && (role == Role::k ? in.k : in.v);
                           return wraps ? (offset - lowest) % (limit - lowest) + lowest : offset;
                         });
            }));
      };
      add("wrap to 0", 0);
      add("turn negative", -limit);
    }
  }
  return guesses;
}

inline constexpr Hypothesis kAddressesWrapped{"addresses-wrapped", addresses_wrapped};

}  // namespace attndiff::explain
