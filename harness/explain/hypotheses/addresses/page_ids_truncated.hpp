#pragma once

#include <fmt/format.h>

#include "harness/explain/hypotheses/addresses/narrow_integers.hpp"
#include "harness/explain/hypotheses/stored_inputs.hpp"

namespace attndiff::explain {

inline Guesses page_ids_truncated(const Sample& s, size_t /*row*/) {
  if (!has_page_table(s)) return {};
  Guesses guesses;
  for (const int bits : exponents_below(StoredInputs(s).layouts().k.shape[0], 1)) {
    guesses.push_back(
        altered(fmt::format("page ids keep only their low {} bits", bits), [bits](Model& m) {
          read_pages(m, [bits](const StoredInputs& stored, int64_t sequence, int64_t position) {
            return stored.page(sequence, position / stored.page_size()) % (int64_t{1} << bits);
          });
        }));
  }
  return guesses;
}

inline constexpr Hypothesis kPageIdsTruncated{"page-ids-truncated", page_ids_truncated};

}  // namespace attndiff::explain
