// The heat map of depth against length, for a run of `attndiff needle`.
#pragma once

#include <string>
#include <vector>

#include "reports/formats/tables.hpp"

namespace attndiff {

/// For page/needle_map.js. "null" for any other run.
std::string needle_map_json(const StoredRun& run);

/// With no rows for any other run.
ReportTable needle_table(const StoredRun& run);

/// What a report says of the search, a sentence each.
std::vector<std::string> needle_details(const NeedleFinding& finding);

}  // namespace attndiff
