// The tables that the HTML and Markdown reports share. Every cell is clean, and short.
#pragma once

#include <string>
#include <vector>

#include "reports/formats/assessment.hpp"

namespace attndiff {

struct ReportTable {
  std::string title;
  std::vector<std::string> header;
  std::string alignment;  // an l or an r for each column
  std::vector<std::vector<std::string>> rows;
  int64_t omitted = 0;  // rows left out
  bool fails = false;   // whether its rows fail the run

  void add(std::vector<std::string> row, size_t most_rows);
};

/// With a comparison, one for each kind of change that occurs, and one of waivers. Then the axes
/// that separate a sweep's failures from its passes.
std::vector<ReportTable> change_tables(const Assessment& assessment, size_t most_rows);

/// What each search probed, verdicts by implementation, what was not tested and why, and what ran
/// where.
std::vector<ReportTable> summary_tables(const Assessment& assessment, size_t most_rows);

}  // namespace attndiff
