#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cases/axis.hpp"

namespace attndiff {

/// A named value such as `none` is no number, and so in no order.
bool is_number_of(const Axis& axis, int64_t value);

/// A test of one axis.
struct AxisCondition {
  enum class Relation { at_least, at_most, is, is_not, multiple_of, no_multiple_of };

  const Axis* axis;
  Relation relation;
  int64_t operand;

  bool holds_for(int64_t value) const;
  /// "kv_len >= 4,096".
  std::string text() const;
};

struct OutcomeCounts {
  int64_t failures = 0;
  int64_t passes = 0;

  bool operator==(const OutcomeCounts&) const = default;
};

struct CountedCondition {
  AxisCondition condition;
  OutcomeCounts meeting;
};

/// Every condition worth trying, the plainest first. `values` rise, and `counts` has one entry for
/// each.
std::vector<CountedCondition> conditions_on(const Axis& axis, const std::vector<int64_t>& values,
                                            const std::vector<OutcomeCounts>& counts);

}  // namespace attndiff
