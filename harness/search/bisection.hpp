#pragma once

#include <functional>
#include <vector>

#include "harness/driver/implementation.hpp"
#include "reports/result_index.hpp"
#include "reports/search_record.hpp"

namespace attndiff {

/// A case with one axis left open. A value fails if it does with any of the inputs, since each
/// generator is blind to some faults and would alone give a ragged threshold.
struct SearchTarget {
  Case axes;
  std::vector<int64_t> inputs;
};

struct SearchRange {
  const Axis* axis;
  int64_t first;
  int64_t last;
};

/// Throws InputError unless `axis` names an integer axis and `range` is FIRST..LAST within it.
SearchRange parse_search_range(const std::string& axis, const std::string& range);

/// The cases that differ in more than the axis searched and their inputs.
std::vector<SearchTarget> search_targets(const std::vector<Case>& cases, const Axis& axis);

/// `on_result` is given each new result as it comes. Those in `earlier` are not run again.
SearchRecord bisect(const SearchTarget& target, const SearchRange& range,
                    Implementation& implementation, const Settings& settings,
                    const ResultIndex& earlier,
                    const std::function<void(const Result&)>& on_result);

}  // namespace attndiff
