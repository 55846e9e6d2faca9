#pragma once

#include <utility>

#include "harness/explain/hypotheses/masks/stored_mask.hpp"

namespace attndiff::explain {

inline Guesses mask_stride_assumed(const Sample& s, size_t /*row*/) {
  return guess_if(s.problem.has_tensor_mask(),
                  "the mask's rows are taken to have no padding between them", [](Model& m) {
                    if (!std::exchange(m.source.add_mask, {})) return;
                    m.rescore([mask = StoredMask(m.problem), keys = m.problem.longest().kv](
                                  const RowId& row, int64_t key, double score) {
                      return score + mask.element(mask.row_number(row) * keys + key);
                    });
                  });
}

inline constexpr Hypothesis kMaskStrideAssumed{"mask-stride-assumed", mask_stride_assumed};

}  // namespace attndiff::explain
