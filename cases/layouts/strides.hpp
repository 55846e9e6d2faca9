#pragma once

#include <cstdint>
#include <optional>

#include "cases/layouts/tensor_layout.hpp"

namespace attndiff {

/// The output's, which is even as fp8 needs.
constexpr int64_t kMostGapFactor = 4;

/// Each tensor has its own `factor`, so that none can be read with the strides of another.
constexpr Gaps gaps_of(const Case& c, int64_t factor) {
  return {c.row_gap, factor * c.middle_gap, factor * c.outer_gap};
}

/// At least the unused elements for each row of Q, K, V or the output.
constexpr int64_t most_gap_of_row(const Case& c) {
  return c.row_gap + kMostGapFactor * (c.middle_gap + c.outer_gap);
}

/// Orders and gaps that no buffer can have together.
std::optional<CaseFault> find_strides_fault(const Case& c);

}  // namespace attndiff
