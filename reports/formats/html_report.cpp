#include "cases/text.hpp"
#include "reports/formats/change_tables.hpp"
#include "reports/formats/formats.hpp"
#include "reports/formats/highlights.hpp"
#include "reports/formats/page.hpp"
#include "reports/formats/page_columns.hpp"
#include "reports/formats/summary_tables.hpp"
#include "reports/store/extension.hpp"
#include "reports/store/result_index.hpp"

namespace attndiff {
namespace {

constexpr size_t kMostHighlights = 200;
constexpr size_t kMostRows = 200;

std::string table_json(const ReportTable& table) {
  return json_object({{"title", json_text(table.title)},
                      {"header", json_texts(table.header)},
                      {"alignment", json_text(table.alignment)},
                      {"rows", json_list(table.rows, json_texts)},
                      {"omitted", std::to_string(table.omitted)},
                      {"fails", json_flag(table.fails)}});
}

std::string highlight_json(const Assessment& assessment, const Highlight& highlight) {
  return json_object({{"row", std::to_string(highlight.row)},
                      {"title", json_text(highlight.title)},
                      {"details", json_texts(highlight.details)},
                      {"fails", json_flag(assessment.standings[highlight.row].fails)}});
}

/// The start of each failing region.
std::string thresholds_json(const StoredRun& run) {
  if (run.searches.empty()) return "[]";
  const ResultIndex index(run.held);
  std::vector<JsonMembers> thresholds;
  for (const SearchRecord& search : run.searches) {
    for (const Region& region : search.regions) {
      const Result* result = index.deciding(search, region.values.first);
      if (result == nullptr) continue;
      thresholds.push_back({{"axis", json_text(search.axis->name)},
                            {"value", std::to_string(region.values.first)},
                            {"row", std::to_string(result - run.held.data())}});
    }
  }
  return json_list(thresholds, json_object);
}

std::string grid_json(const StoredRun& run) {
  const std::optional<Figure> figure = figure_of(run);
  if (!figure) return "null";
  const auto column_json = [&](const Figure::Column& column) {
    return json_object({{"row", std::to_string(column.result - run.held.data())},
                        {"label", json_text(column.label)}});
  };
  const auto cell_json = [&](const Figure::Cell& cell) {
    return json_object(
        {{"row", cell.result == nullptr ? "null" : std::to_string(cell.result - run.held.data())},
         {"text", json_text(cell.text)},
         {"tone", json_text(cell.tone)},
         {"description", json_text(cell.description)}});
  };
  const auto row_json = [&](const Figure::Row& row) {
    return json_object(
        {{"label", json_text(row.label)}, {"cells", json_list(row.cells, cell_json)}});
  };
  return json_object({{"title", json_text(figure->title)},
                      {"corner", json_text(figure->corner)},
                      {"columns", json_list(figure->columns, column_json)},
                      {"rows", json_list(figure->rows, row_json)},
                      {"note", json_text(figure->note)}});
}

std::string verdicts_json(const FailurePolicy& policy) {
  std::vector<JsonMembers> verdicts;
  for (size_t i = 0; i < kVerdictCount; ++i) {
    const auto verdict = static_cast<Verdict>(i);
    verdicts.push_back({{"name", json_text(name_of(verdict))},
                        {"fails", json_flag(policy.fails(verdict))},
                        {"tested", json_flag(is_tested(verdict))}});
  }
  return json_list(verdicts, json_object);
}

}  // namespace

void html_report(const StoredRun& run, const Comparison* comparison, const TextSink& out) {
  const Assessment assessment(run, comparison);
  const Highlights highlights = find_highlights(assessment, kMostHighlights);
  std::vector<std::string> notices = assessment.notices();
  if (highlights.omitted > 0) {
    notices.push_back("Left out here: " + counted(highlights.omitted, "finding") +
                      ". The list of results has them.");
  }
  const char* tone = assessment.failed ? "bad" : assessment.obstacles.empty() ? "good" : "warn";
  const JsonMembers overview = {
      {"subject", json_text(assessment.subject())},
      {"headline", json_text(assessment.headline())},
      {"tone", json_text(tone)},
      {"notices", json_texts(notices)},
      {"findings",
       json_list(highlights.shown,
                 [&](const Highlight& one) { return highlight_json(assessment, one); })},
      {"changes", json_list(change_tables(assessment, kMostRows), table_json)},
      {"summary", json_list(summary_tables(assessment, kMostRows), table_json)},
      {"length_axis", json_text(run.searches.empty() ? "kv_len" : run.searches.front().axis->name)},
      {"thresholds", thresholds_json(run)},
      {"grid", grid_json(run)},
      {"verdicts", verdicts_json(assessment.policy)}};
  out(kPageBeforeData);
  JsonObjectWriter data(out);
  for (const auto& [name, value] : overview) data.add(name, value);
  write_page_columns(assessment, data);
  data.close();
  out(kPageAfterData);
}

}  // namespace attndiff
