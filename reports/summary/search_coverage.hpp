#pragma once

#include <string>
#include <vector>

#include "reports/store/search_record.hpp"

namespace attndiff {

/// The kinds of failure that the probes do not rule out, worked out from the probes themselves.
/// Empty if nothing could be tested.
std::vector<std::string> possible_misses(const SearchRecord& search);

}  // namespace attndiff
