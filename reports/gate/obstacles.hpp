#pragma once

#include <map>
#include <string>
#include <vector>

#include "reports/store/stored_run.hpp"

namespace attndiff {

/// Ends each message that says that too little was tested.
inline constexpr const char* kHuntAdvice = "`attndiff hunt` finds the cases that it takes";

/// All that the obstacles depend on, so that a run's results need not be held at once.
struct TestedCounts {
  struct OfImplementation {
    int64_t tested = 0;
    int64_t in_scope = 0;
    int64_t tested_in_scope = 0;
  };

  int64_t results = 0;
  int64_t failures = 0;
  int64_t repeated = 0;  // results of a sweep that its file holds again
  std::map<std::string, OfImplementation> implementations;

  void add(const ResultKind& result, const FailurePolicy& policy);
};

/// Why a run cannot be green, whatever its verdicts. A baseline guards what is tested by itself, so
/// with one no share is required but `min_tested`. `of_gate` are those that a comparison found.
std::vector<std::string> obstacles_of(const StoredRun& run, bool has_baseline,
                                      const std::vector<std::string>& of_gate = {});
std::vector<std::string> obstacles_of(const StoredRun& run, const TestedCounts& counts,
                                      bool has_baseline,
                                      const std::vector<std::string>& of_gate = {});

}  // namespace attndiff
