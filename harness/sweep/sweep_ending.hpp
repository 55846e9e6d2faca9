#pragma once

#include <string>

#include "harness/sweep/session.hpp"
#include "reports/summary/summary.hpp"

namespace attndiff {

/// Prints the summary of a sweep whose results are all stored, and says what they show.
Ending summarise_sweep(const Summary& summary, const BitEquality& bits, Session& session,
                       const std::string& program);

}  // namespace attndiff
