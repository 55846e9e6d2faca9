#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/cli/arguments.hpp"
#include "reports/gate/comparison.hpp"
#include "reports/gate/waivers.hpp"

namespace attndiff {

/// What --baseline and --waivers name.
struct Gate {
  std::optional<StoredRun> baseline;
  std::optional<std::vector<Waiver>> waivers;

  bool is_set() const { return baseline || waivers; }
  /// The comparison points into this and into `run`.
  Comparison judge(const StoredRun& run) const;
  /// Applies the waivers, as of today, to a comparison of `run`.
  void waive(const StoredRun& run, Comparison& comparison) const;
};

/// Says of each result, as it comes, whether it fails the run. `record` describes that run.
std::function<bool(const Result&)> failure_test(const Gate& gate, const RunRecord& record);

/// Throws InputError.
Gate read_gate(const Arguments& arguments);

/// A failure outranks an obstacle, since it was found all the same.
int exit_code_of(bool found_failure, const std::vector<std::string>& obstacles);

/// A line for each obstacle, and then the start of the last line, such as "FAILED: ".
std::string closing_text(int exit_code, const std::vector<std::string>& obstacles);

}  // namespace attndiff
