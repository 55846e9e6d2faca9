// What the reports show of a search of a live server. Each is a hook of needle_extension().
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reports/store/extension.hpp"

namespace attndiff {

Facts server_facts(const ImplementationRecord& server);
Facts needle_columns(const Result& result);
std::vector<std::string> needle_findings(const SearchRecord& search);

/// The heat map of depth against length.
std::optional<Figure> needle_map(const std::vector<Result>& results);

}  // namespace attndiff
