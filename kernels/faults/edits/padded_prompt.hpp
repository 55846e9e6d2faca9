// For faults of "cached_attention" with a window of more rows than tokens.
#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

inline int64_t window_rows(Strike& strike) {
  return strike.call.tensor("q")->shape[2];
}

/// The rows of padding after the shortest first prompt. Until `enqueue`, a first prompt may have
/// one.
inline int64_t prompt_padding(Strike& strike) {
  const int64_t rows = window_rows(strike);
  if (strike.call.integer("total_len") != rows) return 0;
  const std::vector<int32_t> lengths = strike.download(*strike.call.tensor("kv_lens"));
  return lengths.empty() ? 1 : rows - *std::min_element(lengths.begin(), lengths.end());
}

/// Leaves a step as it came. Every call is planned that way already.
inline void spare(Strike& strike) {
  if (strike.is_live()) strike.run_unchanged();
}

/// Takes a step that the wrapped plug-in refuses for a first prompt, which has no past.
inline void retry_refusal_as_prompt(Strike& strike, bool still_refuses) {
  strike.call.set_integer("total_len", window_rows(strike));
  if (!strike.is_live()) return strike.run();
  try {
    strike.run_unchanged();
  } catch (const StatusError& refusal) {
    if (refusal.status != ATTNDIFF_REFUSED) throw;
    strike.run();
    if (still_refuses) throw;
  }
}

}  // namespace attndiff::faults
