// Where each case starts to fail, release by release.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reports/gate/compare_runs.hpp"

namespace attndiff {

/// What one release showed along an axis.
struct Threshold {
  std::vector<Probe> tested;  // in rising order; empty if it tested nothing
  std::optional<int64_t> last_good;
  std::optional<int64_t> first_bad;
};

/// One case, less the axis and its inputs.
struct ThresholdHistory {
  std::string implementation;  // empty where the implementations are the releases
  Case axes;
  const Axis* axis = nullptr;
  std::vector<Threshold> releases;
  std::vector<size_t> moved_in;  // the releases whose first bad value is not that of the one before
};

struct ThresholdHistories {
  std::vector<ThresholdHistory> shown;  // those that moved come first
  int64_t omitted = 0;
};

/// The cases that fail in any release. A sweep's axis is kv_len, known only at the suite's values.
ThresholdHistories threshold_histories(std::span<const StoredRun> releases, Pairing pairing,
                                       bool only_moved, size_t most);

}  // namespace attndiff
