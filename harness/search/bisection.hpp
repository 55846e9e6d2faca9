#pragma once

#include <functional>
#include <vector>

#include "harness/judge/lineup/implementation.hpp"
#include "harness/search/failure_search.hpp"
#include "harness/search/retry_log.hpp"
#include "reports/store/result_index.hpp"
#include "reports/store/search_record.hpp"

namespace attndiff {

/// A case with one axis left open. A value fails if it does with any of the inputs, since each
/// generator is blind to some faults and would alone give a ragged threshold.
struct SearchTarget {
  Case axes;
  std::vector<Generator> inputs;
};

struct SearchRange {
  const Axis* axis = nullptr;
  int64_t first = 0;
  int64_t last = 0;
};

/// Throws InputError for any other name.
const Axis& integer_axis_named(std::string_view name);

/// Throws InputError unless the text is FIRST..LAST, within what the axis takes.
SearchRange parse_search_range(const Axis& axis, const std::string& text);

/// The cases that differ in more than the axis searched and their inputs.
std::vector<SearchTarget> search_targets(const std::vector<Case>& cases, const Axis& axis);

/// What the searches of one command share.
struct BisectionContext {
  const Settings& settings;
  SearchOptions options;
  const ResultIndex& earlier;  // these are not run again
  RetryLog& retries;
  std::function<void(const Result&)> on_progress;  // after each case that is run
  std::function<void(const Result&)> store;
};

SearchRecord bisect(const SearchTarget& target, const SearchRange& range,
                    Implementation& implementation, const BisectionContext& context);

}  // namespace attndiff
