// What every format must agree on: which results fail the run, and whether it can be trusted.
#pragma once

#include <string>
#include <vector>

#include "reports/gate/comparison.hpp"

namespace attndiff {

/// How one result stands, given the baseline and the waivers.
struct Standing {
  bool fails = false;
  const Finding* finding = nullptr;  // its gravest change, if it has any
};

struct Assessment {
  Assessment(const StoredRun& stored, const Comparison* against);

  /// "new failure", "waived", "fixed" and so on. Empty for null.
  static std::string label(const Finding* finding);
  /// Empty if nothing waives it.
  std::string waiver_reason(const Finding* finding) const;

  /// "run of smoke, 2026-01-31T12:00:00Z, on AMD Instinct MI300X".
  std::string subject() const;
  /// "Failed: 12 of 2,048 results". It holds nothing that a suite or a plug-in wrote.
  std::string headline() const;
  /// Each reason to trust the run less than its verdicts suggest.
  std::vector<std::string> notices() const;

  const StoredRun& run;
  const Comparison* comparison;
  FailurePolicy policy;
  std::vector<std::string> obstacles;    // to its being green, whatever the verdicts
  std::vector<Standing> standings;       // one for each result
  std::vector<const Finding*> vanished;  // results that only the baseline has
  bool failed = false;
};

}  // namespace attndiff
