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

/// The cases that fail in any release. A sweep's axis is kv_len, known only at the suite's values.
std::vector<ThresholdHistory> threshold_histories(std::span<const StoredRun> releases,
                                                  Pairing pairing);

}  // namespace attndiff
