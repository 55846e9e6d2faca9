#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/config/promises.hpp"
#include "reports/summary/bit_equality.hpp"

namespace attndiff {

/// Adds a check for each kind of comparison that was promised, by either side. Returns the other
/// output of the first broken promise, which a command must also run to show it again.
std::optional<BitEquality::Output> check_promises(
    const std::vector<BitEquality::Comparison>& comparisons,
    const std::map<std::string, Promises>& promises, Result& result);

}  // namespace attndiff
