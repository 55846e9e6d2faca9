// What a selftest found.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/selftest/common_rules.hpp"
#include "reports/store/result.hpp"

namespace attndiff::selftest {

/// One fault at one length.
struct FaultTrial {
  enum class Outcome { inactive, untested, missed, caught };

  std::string fault;
  int64_t length = 0;
  Outcome outcome = Outcome::inactive;
  /// The one that caught the fault, or else the last that was tried.
  Result result{};
  bool caught_on_normal = false;
  /// Only for the operators whose output is that of a softmax over keys.
  std::optional<RuleAlarms> rules{};
};

/// One fault, with its usual parameters, against a whole suite.
struct BlindTrial {
  std::string suite;
  std::string fault;
  FaultTrial::Outcome outcome = FaultTrial::Outcome::inactive;
  /// Why it is inactive.
  std::string reason{};
  int64_t cases_run = 0;
  /// The first that failed, if any did.
  std::optional<Result> result{};
};

/// The results of one honest implementation.
struct HonestTally {
  std::array<int64_t, kVerdictCount> verdicts{};
  int64_t tested = 0;
  int64_t long_tested = 0;  // past 32K keys
  double budget_ratio = 0;  // the worst that passed
};

struct Findings {
  /// That of `pr`, and then that of `training`, if each is run.
  std::vector<std::string> blind_suites;
  std::vector<BlindTrial> blind_trials;
  std::vector<std::string> faults_of_speed;
  std::vector<int64_t> lengths;
  std::vector<FaultTrial> trials;
  std::map<std::string, HonestTally> honest;
  std::vector<Result> false_alarms;
  int64_t waived = 0;
  std::vector<std::string> notes;
  /// Why it cannot be green, whatever it caught.
  std::vector<std::string> obstacles;
};

}  // namespace attndiff::selftest
