#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "reports/gate/comparison.hpp"
#include "reports/gate/waivers.hpp"

namespace attndiff {

/// What --baseline and --waivers name. Either may be empty.
struct GateFiles {
  std::filesystem::path baseline;
  std::filesystem::path waivers;
};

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
Gate read_gate(const GateFiles& files, const Extensions& extensions = {});

}  // namespace attndiff
