#pragma once

#include "cases/inputs/tensor_mask.hpp"
#include "cases/layouts/tensor_layout.hpp"
#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

/// The mask tensor as it lies in memory.
class StoredMask {
 public:
  explicit StoredMask(const Problem& problem)
      : spec_(problem.inputs),
        heads_(extent(MaskShape::hk, problem.heads)),
        queries_(extent(MaskShape::qk, problem.longest().q)),
        pitch_(mask_row_pitch(problem.longest().kv)) {}

  int64_t row_number(const RowId& row) const {
    const int64_t sequence = spans(spec_.tensor_mask.shape, MaskShape::bk) ? row.sequence : 0;
    return (sequence * heads_ + row.head % heads_) * queries_ + row.query % queries_;
  }
  int64_t pitch() const { return pitch_; }

  float element(int64_t index) const {
    const int64_t row = index / pitch_;
    return MaskRow(spec_, row / queries_ / heads_, row / queries_ % heads_, row % queries_)
        .bias(index % pitch_);
  }

 private:
  int64_t extent(MaskShape dimension, int64_t size) const {
    return spans(spec_.tensor_mask.shape, dimension) ? size : 1;
  }

  InputSpec spec_;
  int64_t heads_;
  int64_t queries_;
  int64_t pitch_;
};

}  // namespace attndiff::explain
