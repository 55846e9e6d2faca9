// The tables that the HTML and Markdown reports share. Every cell is clean, and short.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reports/store/extension.hpp"
#include "reports/store/stored_run.hpp"

namespace attndiff {

struct ReportTable {
  ReportTable(std::string name, std::vector<std::string> columns, std::string sides);

  std::string title;
  std::vector<std::string> header;
  std::string alignment;  // an l or an r for each column
  std::vector<std::vector<std::string>> rows;
  int64_t omitted = 0;  // rows left out
  bool fails = false;   // whether its rows fail the run

  void add(std::vector<std::string> row, size_t most_rows);
};

std::vector<ReportTable> without_empty(std::vector<ReportTable> tables);

/// That of the run's command, if it has one of its own.
std::optional<Figure> figure_of(const StoredRun& run);
ReportTable figure_table(const Figure& figure, size_t most_rows);

}  // namespace attndiff
