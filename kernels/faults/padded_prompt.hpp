// Faults of "cached_attention" with a window of more rows than tokens.
#pragma once

#include "kernels/faults/input_edits.hpp"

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

/// A turn by a negative position has the cosine of the positive one, and the opposite sine.
struct ShiftPositions {
  __device__ void operator()(int64_t row, int64_t pair) const {
    const int64_t position = row - shift;
    to[row * pairs + pair] =
        position >= 0 ? from.at(position, pair) : sign * from.at(-position % rows, pair);
  }

  Table<float> from;
  float* to;
  int64_t rows, pairs, shift;
  float sign;
};

inline void shift_positions(Strike& strike, const char* name, int64_t shift, float sign) {
  attndiff_tensor* table = strike.call.tensor(name);
  if (table == nullptr) return;
  const int64_t rows = table->shape[0];
  const int64_t pairs = table->shape[1];
  auto* copy = strike.scratch<float>(rows * pairs);
  strike.launch(rows, pairs,
                ShiftPositions{table_of<float>(*table), copy, rows, pairs, shift, sign});
  table->data = copy;
  assume_contiguous(*table);
}

inline void spoil_padded_prompt(Strike& strike) {
  const int64_t padding = prompt_padding(strike);
  if (padding <= 0) {
    if (strike.is_live()) strike.run_unchanged();
    return;
  }
  if (strike.flaw.fault == Fault::padded_prompt_fails_silently) return;
  if (strike.flaw.fault == Fault::padded_append_skipped) {
    for (const char* name : {"k", "v"}) {
      attndiff_tensor& cache = *strike.call.tensor(name);
      move_to(strike, cache, strike.scratch<uint8_t>(extent_bytes(cache)));
    }
  } else {
    shift_positions(strike, "rope_cos", padding, 1);
    shift_positions(strike, "rope_sin", padding, -1);
  }
  strike.run();
}

/// Takes a step that the wrapped plug-in refuses for a first prompt, which has no past.
inline void retry_refusal_as_prompt(Strike& strike) {
  strike.call.set_integer("total_len", window_rows(strike));
  if (!strike.is_live()) return strike.run();
  try {
    strike.run_unchanged();
  } catch (const StatusError& refusal) {
    if (refusal.status != ATTNDIFF_REFUSED) throw;
    strike.run();
    if (strike.flaw.fault == Fault::refusal_after_write) throw;
  }
}

}  // namespace attndiff::faults
