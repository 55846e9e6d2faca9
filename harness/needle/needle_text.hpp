// A search of a live server in words and in a table, for the terminal and for the reports.
#pragma once

#include <string>
#include <vector>

#include "harness/needle/needle_record.hpp"
#include "reports/store/search_record.hpp"

namespace attndiff {

/// Those that have trials, or a reason for having none, shortest first.
std::vector<const Result*> needle_results(const std::vector<Result>& results);

/// The heat map as text: a header, then a row for each length with a column for each depth.
std::vector<std::vector<std::string>> needle_rows(const std::vector<const Result*>& results);

/// "cliff", "gradual fade" and so on.
std::string shape_text(Shape shape);
/// "good at 4,096 tokens, bad at 4,097 (confidence 99.9%)".
std::string bracket_text(const Bracket& bracket);

std::string needle_text(const SearchRecord& search, const std::vector<Result>& results);

}  // namespace attndiff
