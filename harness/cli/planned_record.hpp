#pragma once

#include <string>

#include "harness/cli/plan.hpp"
#include "harness/judge/lineup/lineup.hpp"
#include "reports/store/run_record.hpp"

namespace attndiff {

/// Of their ids, in order.
std::string hash_of_cases(const CaseList& cases);

/// run.json as it stands before the first case.
RunRecord planned_record(const std::string& command, const Arguments& arguments, const Plan& plan,
                         const Lineup& lineup);

}  // namespace attndiff
