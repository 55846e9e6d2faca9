#include "reports/formats/change_tables.hpp"

#include <cctype>

#include "cases/text.hpp"
#include "reports/formats/result_text.hpp"
#include "reports/gate/least_of.hpp"
#include "reports/summary/separating_axes.hpp"

namespace attndiff {
namespace {

ReportTable change_table(const Comparison& comparison, Change change, size_t most_rows) {
  const std::vector<const Finding*> findings = comparison.unwaived(change);
  std::string title = std::string(name_of(change)) + ": " + with_commas(std::ssize(findings));
  title[0] = static_cast<char>(std::toupper(title[0]));
  ReportTable table(title, {"implementation", "case", "what changed"}, "lll");
  table.fails = fails_gate(change);
  const auto length_of = [](const Finding* finding) { return finding->result().axes().kv_len; };
  for (const Finding* finding : least_of(findings, most_rows, length_of)) {
    const Result result = finding->result().whole();
    table.add({result.implementation, case_name(result.axes), comparison.detail(*finding, result)},
              most_rows);
  }
  table.omitted = std::ssize(findings) - std::ssize(table.rows);
  return table;
}

ReportTable separation_table(const Assessment& assessment, size_t most_rows) {
  const StoredRun& run = assessment.run;
  ReportTable table(assessment.comparison == nullptr
                        ? "What separates the failures from the passes"
                        : "What separates the new failures from the passes",
                    {"implementation", "fail", "pass", "where"}, "lrrl");
  table.fails = true;
  if (run.is_bisection() || run.extension != nullptr) return table;
  const auto camp_of = [&](const StoredResult& result) {
    const auto& [fails, finding] = assessment.standings[result.row];
    if (fails && finding != nullptr && finding->change == Change::too_slow) return Camp::failure;
    const Camp camp = camp_under(assessment.policy, result);
    const bool is_excused = camp == Camp::failure && !fails;
    return is_excused ? Camp::none : camp;
  };
  for (const FailureGroup& group : separating_axes(run.results, camp_of)) {
    table.add({group.implementation, with_commas(group.failures), with_commas(group.passes),
               group.condition},
              most_rows);
  }
  return table;
}

}  // namespace

std::vector<ReportTable> change_tables(const Assessment& assessment, size_t most_rows) {
  ReportTable separation = separation_table(assessment, most_rows);
  if (assessment.comparison == nullptr) return without_empty({std::move(separation)});
  std::vector<ReportTable> tables;
  for (size_t i = 0; i < kChangeCount; ++i)
    tables.push_back(change_table(*assessment.comparison, static_cast<Change>(i), most_rows));
  ReportTable waivers("Waivers", {"where", "reason", "state"}, "lll");
  for (const WaiverUse& waiver : assessment.comparison->waivers)
    waivers.add({waiver.where, waiver.reason, waiver.status_text()}, most_rows);
  tables.push_back(std::move(waivers));
  tables.push_back(std::move(separation));
  return without_empty(std::move(tables));
}

}  // namespace attndiff
