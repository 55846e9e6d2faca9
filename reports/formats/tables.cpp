#include "reports/formats/tables.hpp"

#include <utility>

#include "reports/formats/clean_text.hpp"

namespace attndiff {

ReportTable::ReportTable(std::string name, std::vector<std::string> columns, std::string sides)
    : title(std::move(name)), header(std::move(columns)), alignment(std::move(sides)) {}

void ReportTable::add(std::vector<std::string> row, size_t most_rows) {
  if (rows.size() == most_rows) {
    ++omitted;
    return;
  }
  for (std::string& cell : row) cell = short_line(cell);
  rows.push_back(std::move(row));
}

std::vector<ReportTable> without_empty(std::vector<ReportTable> tables) {
  std::erase_if(tables, [](const ReportTable& table) { return table.rows.empty(); });
  return tables;
}

std::optional<Figure> figure_of(const StoredRun& run) {
  return run.extension != nullptr ? run.extension->figure(run.held) : std::nullopt;
}

ReportTable figure_table(const Figure& figure, size_t most_rows) {
  ReportTable table(figure.title, figure.table.at(0), figure.alignment);
  for (size_t row = 1; row < figure.table.size(); ++row) table.add(figure.table[row], most_rows);
  return table;
}

}  // namespace attndiff
