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
  const Axis* axis;
  int64_t first;
  int64_t last;
};

/// Throws InputError unless `axis` names an integer axis and `range` is FIRST..LAST within it.
SearchRange parse_search_range(const std::string& axis, const std::string& range);

/// The cases that differ in more than the axis searched and their inputs.
std::vector<SearchTarget> search_targets(const std::vector<Case>& cases, const Axis& axis);

/// Throws InputError unless the text is empty or a count within the limit.
int64_t parse_max_modulus(const std::string& text);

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
