#pragma once

#include <string>

#include "harness/selftest/findings.hpp"

namespace attndiff::selftest {

int64_t count_trials(const Findings& findings, FaultTrial::Outcome outcome);
int64_t honest_results(const Findings& findings);

/// Each fault at each length, the totals beside the common rules, and the honest kernels.
std::string scorecard_text(const Findings& findings);

/// selftest.json.
std::string scorecard_json(const Findings& findings);

}  // namespace attndiff::selftest
