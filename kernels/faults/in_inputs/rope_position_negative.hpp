#pragma once

#include "kernels/faults/edits/padded_prompt.hpp"

namespace attndiff::faults {

struct RopePositionNegative {
  static constexpr Fault kFault{
      .name = "rope-position-negative",
      .kind = "padded prompt: negative positions",
      .summary = "a padded prompt is rotated as if it ended with its window",
      .operators = "cached_attention",
      .probe = {.axes = "heads=1 window=16 prompt_window=$more rope=half"},
  };

  static void inflict(Strike& strike) {
    const int64_t padding = prompt_padding(strike);
    if (padding <= 0) return spare(strike);
    shift_positions(strike, "rope_cos", padding, 1);
    shift_positions(strike, "rope_sin", padding, -1);
    strike.run();
  }

  /// A turn by a negative position has the cosine of the positive one, and the opposite sine.
  struct Shift {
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

  static void shift_positions(Strike& strike, const char* name, int64_t shift, float sign) {
    attndiff_tensor* table = strike.call.tensor(name);
    if (table == nullptr) return;
    const int64_t rows = table->shape[0];
    const int64_t pairs = table->shape[1];
    auto* copy = strike.scratch<float>(rows * pairs);
    strike.launch(rows, pairs, Shift{table_of<float>(*table), copy, rows, pairs, shift, sign});
    table->data = copy;
    assume_contiguous(*table);
  }
};

}  // namespace attndiff::faults
