#pragma once

#include <algorithm>

#include "cases/inputs/tensor_mask.hpp"
#include "oracles/problem_view.hpp"

namespace attndiff {

enum class NanRule { forbidden, allowed, required };

ATTNDIFF_HOST_DEVICE inline bool sees_any_of(const ProblemView& problem, const RowId& row,
                                             KeyRange keys) {
  const KeyRange visible = problem.keys_of(row);
  const MaskRow mask = mask_row_of(problem, row);
  for (int64_t key = std::max(keys.first, visible.first); key < std::min(keys.end, visible.end);
       ++key) {
    if (!problem.has_tensor_mask() || !mask.hides(key)) return true;
  }
  return false;
}

/// A NaN input must reach each row that reads it. A NaN key or value may also reach the rows from
/// which it is masked, since kernels mask by adding minus infinity and by multiplying by zero.
ATTNDIFF_HOST_DEVICE inline NanRule nan_rule(const ProblemView& problem, const RowId& row) {
  if (!problem.nan || problem.nan->sequence != row.sequence) return NanRule::forbidden;
  const Token& nan = *problem.nan;
  const bool in_query = nan.role == Role::q;
  const bool is_near = in_query ? row.head == nan.head && row.query == nan.position
                                : row.head / problem.group() == nan.head;
  if (!is_near) return NanRule::forbidden;
  const KeyRange keys = in_query ? problem.keys_of(row) : KeyRange{nan.position, nan.position + 1};
  return sees_any_of(problem, row, keys) ? NanRule::required : NanRule::allowed;
}

}  // namespace attndiff
