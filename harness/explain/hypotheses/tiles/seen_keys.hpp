#pragma once

#include <algorithm>

#include "cases/inputs/tensor_mask.hpp"
#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

inline bool sees_key(const Problem& problem, const RowId& row, int64_t key) {
  const KeyRange keys = problem.keys_of(row);
  return key >= keys.first && key < keys.end &&
         !(problem.has_tensor_mask() &&
           MaskRow(problem.inputs, row.sequence, row.head, row.query).hides(key));
}

inline bool sees_any_key(const Problem& problem, const RowId& row, KeyRange keys) {
  const KeyRange seen = problem.keys_of(row);
  for (int64_t key = std::max(keys.first, seen.first); key < std::min(keys.end, seen.end); ++key) {
    if (sees_key(problem, row, key)) return true;
  }
  return false;
}

}  // namespace attndiff::explain
