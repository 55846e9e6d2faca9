// What `run` and `merge` say and decide once a sweep's results are stored.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/cli/session.hpp"
#include "reports/summary/summary.hpp"

namespace attndiff {

/// Prints the summary. Returns the words of the last line.
std::string print_sweep(const Summary& summary, const BitEquality& bits, Session& session,
                        const std::string& program);

/// The obstacle, if any, in implementations that no case tested. A mere warning is printed instead.
std::vector<std::string> idle_obstacles(const RunRecord& record, bool named_by_impl,
                                        const std::function<bool(const std::string&)>& was_tested);

}  // namespace attndiff
