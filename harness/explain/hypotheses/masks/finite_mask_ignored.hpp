#pragma once

#include "cases/inputs/tensor_mask.hpp"
#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

inline Guesses finite_mask_ignored(const Sample& s, size_t /*row*/) {
  return guess_if(s.problem.inputs.tensor_mask.kind == TensorMask::Kind::additive,
                  "only -inf hides a key: the mask's large finite values are read as 0",
                  [](Model& m) {
                    if (!m.source.add_mask) return;
                    m.source.add_mask = [&truth = m.sample.problem](const RowId& row, KeyRange keys,
                                                                    double* scores) {
                      const MaskRow mask(truth.inputs, row.sequence, row.head, row.query);
                      for (int64_t key = keys.first; key < keys.end; ++key) {
                        const float bias = mask.bias(key);
                        if (!mask.hides(key) || bias == kHiddenScore)
                          scores[key - keys.first] += bias;
                      }
                    };
                  });
}

inline constexpr Hypothesis kFiniteMaskIgnored{"finite-mask-ignored", finite_mask_ignored};

}  // namespace attndiff::explain
