// What a plan's implementations mean for a run, before it starts and once it has ended.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/judge/lineup/lineup.hpp"
#include "harness/sweep/plan.hpp"
#include "reports/store/run_record.hpp"

namespace attndiff {

/// Whether any case was tested on the implementation of that name.
using WasTested = std::function<bool(const std::string&)>;

/// On standard error.
void print_warning(const std::string& text);

/// Throws std::runtime_error if nothing can be tested as asked, and warns of lesser gaps.
void check_lineup(const Plan& plan, const Lineup& lineup);

/// The implementations that did not load, where that may not pass as a mere warning.
std::vector<std::string> load_obstacles(const Plan& plan, const Lineup& lineup);

/// The obstacle, if any, in implementations that no case tested. A mere warning is printed instead.
std::optional<std::string> idle_obstacle(const RunRecord& record, bool named_by_impl,
                                         const WasTested& was_tested);

/// Whether they may be builds of one kernel: there are several, and not all are shipped ones.
bool may_be_releases(const std::vector<ImplementationConfig>& configs);

}  // namespace attndiff
