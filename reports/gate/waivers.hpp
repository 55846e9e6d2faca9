#pragma once

#include <string>
#include <vector>

#include "cases/suite/suite.hpp"
#include "reports/gate/comparison.hpp"

namespace attndiff {

/// Excuses the findings that match everything it names. An empty list matches anything.
struct Waiver {
  std::string where;
  std::string reason;
  std::string expires;  // its last day, as YYYY-MM-DD; empty for never
  Selection cases;
  // Shell patterns.
  std::vector<std::string> implementations;
  std::vector<std::string> architectures;
  std::vector<std::string> versions;
  std::vector<std::string> runtime_versions;
  // What it excuses: by default any failure, but no lost coverage or speed.
  bool any_failure = true;
  std::vector<Verdict> verdicts;
  bool coverage_lost = false;
};

/// Throws InputError, which names the file and line.
std::vector<Waiver> read_waivers(const YamlNode& root);

/// Marks the findings that are excused, and says what became of each waiver. `today` is YYYY-MM-DD.
void apply_waivers(const std::vector<Waiver>& waivers, const StoredRun& run,
                   const std::string& today, Comparison& comparison);

}  // namespace attndiff
