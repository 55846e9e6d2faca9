#pragma once

#include <string>
#include <vector>

#include "reports/store/search_record.hpp"

namespace attndiff {

/// What is round where the verdict changes between two values: "4,096 is 2^12", "4,096 keys are 256
/// pages of 16", "K reaches 2^31 bytes". Each is a hint at a cause, and may be chance.
std::vector<std::string> round_facts(const Axis& axis, const Case& below, const Case& above);

/// A line for each of the first few boundaries of the search at which anything is round.
std::vector<std::string> round_boundaries(const SearchRecord& search);

}  // namespace attndiff
