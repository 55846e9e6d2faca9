#pragma once

#include <string>

#include "harness/judge/lineup/lineup.hpp"
#include "harness/sweep/plan.hpp"
#include "reports/store/run_record.hpp"

namespace attndiff {

/// run.json as it stands before the first case, but for the command's own settings.
RunRecord planned_record(const std::string& command, const Plan& plan, const Lineup& lineup);

}  // namespace attndiff
