#pragma once

#include "reports/formats/assessment.hpp"
#include "reports/formats/page_json.hpp"

namespace attndiff {

/// Every result, a field at a time: `axes`, `text`, `numbers` and `spans` of page/data.js.
void write_page_columns(const Assessment& assessment, JsonObjectWriter& data);

}  // namespace attndiff
