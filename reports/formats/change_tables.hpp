#pragma once

#include <vector>

#include "reports/formats/assessment.hpp"
#include "reports/formats/tables.hpp"

namespace attndiff {

/// With a comparison, one for each kind of change that occurs, and one of waivers. Then the axes
/// that separate a sweep's failures from its passes.
std::vector<ReportTable> change_tables(const Assessment& assessment, size_t most_rows);

}  // namespace attndiff
