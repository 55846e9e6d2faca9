#include "reports/formats/tables.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "cases/text.hpp"
#include "reports/formats/clean_text.hpp"
#include "reports/summary/search_coverage.hpp"
#include "reports/summary/search_text.hpp"
#include "reports/summary/separating_axes.hpp"

namespace attndiff {
namespace {

ReportTable empty_table(std::string title, std::vector<std::string> header, std::string alignment) {
  return {std::move(title), std::move(header), std::move(alignment), {}};
}

ReportTable change_table(const Comparison& comparison, Change change, size_t most_rows) {
  std::vector<const Finding*> findings;
  for (const Finding& finding : comparison.findings) {
    if (finding.change == change && !finding.waiver) findings.push_back(&finding);
  }
  std::ranges::stable_sort(findings, {},
                           [](const Finding* finding) { return finding->result().axes.kv_len; });
  std::string title = std::string(name_of(change)) + ": " + with_commas(std::ssize(findings));
  title[0] = static_cast<char>(std::toupper(title[0]));
  ReportTable table = empty_table(title, {"implementation", "case", "what changed"}, "lll");
  table.fails = fails_gate(change);
  for (const Finding* finding : findings) {
    const Result& result = finding->result();
    table.add({result.implementation, case_name(result.axes), finding->detail}, most_rows);
  }
  return table;
}

ReportTable verdict_table(const StoredRun& run, size_t most_rows) {
  struct Tally {
    std::array<int64_t, kVerdictCount> verdicts{};
    int64_t results = 0;
    int64_t tested = 0;
    double budget_ratio = -1;
  };
  std::map<std::string_view, Tally> tallies;
  std::array<bool, kVerdictCount> occurs{true};
  for (const Result& result : run.results) {
    Tally& tally = tallies[result.implementation];
    occurs[static_cast<size_t>(result.verdict)] = true;
    ++tally.verdicts[static_cast<size_t>(result.verdict)];
    ++tally.results;
    tally.tested += result.was_tested() ? 1 : 0;
    if (result.measured)
      tally.budget_ratio = std::max(tally.budget_ratio, result.measured->errors.budget_ratio);
  }
  ReportTable table = empty_table("Implementations", {"implementation", "tested"}, "l");
  for (size_t i = 0; i < kVerdictCount; ++i) {
    if (occurs[i]) table.header.emplace_back(kVerdictNames[i]);
  }
  table.header.emplace_back("worst budget ratio");
  table.alignment.resize(table.header.size(), 'r');
  for (const auto& [name, tally] : tallies) {
    // Rounded down, so that 100% means all.
    std::vector<std::string> row = {std::string(name),
                                    std::to_string(100 * tally.tested / tally.results) + "%"};
    for (size_t i = 0; i < kVerdictCount; ++i) {
      if (occurs[i]) row.push_back(with_commas(tally.verdicts[i]));
    }
    row.push_back(tally.budget_ratio < 0 ? "" : number_text(tally.budget_ratio, 3));
    table.add(std::move(row), most_rows);
  }
  return table;
}

ReportTable untested_table(const StoredRun& run, size_t most_rows) {
  struct Reason {
    const Result* example = nullptr;
    int64_t count = 0;
  };
  std::map<std::pair<std::string_view, std::string>, Reason> by_words;
  for (const Result& result : run.results) {
    if (result.was_tested()) continue;
    // Reasons that differ only in their numbers are one reason.
    std::string words = short_line(result.message);
    std::erase_if(words, [](unsigned char letter) { return std::isalpha(letter) == 0; });
    ++by_words.try_emplace({result.implementation, words}, Reason{&result}).first->second.count;
  }
  std::vector<Reason> reasons;
  for (const auto& [words, reason] : by_words) reasons.push_back(reason);
  std::ranges::stable_sort(reasons, std::greater(), &Reason::count);
  ReportTable table = empty_table("Not tested", {"implementation", "results", "reason"}, "lrl");
  for (const auto& [example, count] : reasons)
    table.add({example->implementation, with_commas(count), example->message}, most_rows);
  return table;
}

ReportTable separation_table(const Assessment& assessment, size_t most_rows) {
  const StoredRun& run = assessment.run;
  ReportTable table = empty_table(assessment.comparison == nullptr
                                      ? "What separates the failures from the passes"
                                      : "What separates the new failures from the passes",
                                  {"implementation", "fail", "pass", "where"}, "lrrl");
  table.fails = true;
  if (run.is_bisection()) return table;
  const auto is_excused = [&](size_t row) {
    return assessment.policy.fails(run.results[row].verdict) && !assessment.standings[row].fails;
  };
  for (const FailureGroup& group : separating_axes(run.results, assessment.policy, is_excused)) {
    table.add({group.implementation, with_commas(group.failures), with_commas(group.passes),
               group.condition},
              most_rows);
  }
  return table;
}

ReportTable search_table(const StoredRun& run, size_t most_rows) {
  ReportTable table =
      empty_table("Searches", {"implementation", "case", "found", "probed", "may miss"}, "lllll");
  for (const SearchRecord& search : run.searches) {
    table.add({search.implementation, search_case_text(search), outcome_text(search),
               probed_text(search), join(possible_misses(search), "; ")},
              most_rows);
  }
  return table;
}

ReportTable environment_table(const RunRecord& record, size_t most_rows) {
  ReportTable table = empty_table("Environment", {"of", "name", "value"}, "lll");
  const auto add = [&](const std::string& owner, const Facts& facts) {
    for (const auto& [name, value] : facts) {
      if (!value.empty()) table.add({owner, name, value}, most_rows);
    }
  };
  add("attndiff", {{"version", record.attndiff_version}, {"fail on", join(record.fail_on, ", ")}});
  for (const ImplementationRecord& one : record.implementations) {
    if (record.command == "needle") {
      add(one.name, {{"address", one.path}, {"model", one.version}});
      add(one.name, one.options);
      continue;
    }
    add(one.name, {{"version", one.version},
                   {"device", !one.problem.empty() ? ""
                              : one.gpu.empty()    ? "CPU"
                                                   : one.gpu},
                   {"declared rounding", join(one.rounding, ", ")}});
  }
  add("GPU", record.gpu);
  add("host", record.host);
  for (const ImplementationRecord& one : record.implementations) {
    add(one.name, one.libraries);
    add(one.name, one.variables);
  }
  return table;
}

std::vector<ReportTable> without_empty(std::vector<ReportTable> tables) {
  std::erase_if(tables, [](const ReportTable& table) { return table.rows.empty(); });
  return tables;
}

}  // namespace

void ReportTable::add(std::vector<std::string> row, size_t most_rows) {
  if (rows.size() == most_rows) {
    ++omitted;
    return;
  }
  for (std::string& cell : row) cell = short_line(cell);
  rows.push_back(std::move(row));
}

std::vector<ReportTable> change_tables(const Assessment& assessment, size_t most_rows) {
  ReportTable separation = separation_table(assessment, most_rows);
  if (assessment.comparison == nullptr) return without_empty({std::move(separation)});
  std::vector<ReportTable> tables;
  for (size_t i = 0; i < kChangeCount; ++i)
    tables.push_back(change_table(*assessment.comparison, static_cast<Change>(i), most_rows));
  ReportTable& waivers =
      tables.emplace_back(empty_table("Waivers", {"where", "reason", "state"}, "lll"));
  for (const WaiverUse& waiver : assessment.comparison->waivers)
    waivers.add({waiver.where, waiver.reason, waiver.status_text()}, most_rows);
  tables.push_back(std::move(separation));
  return without_empty(std::move(tables));
}

std::vector<ReportTable> summary_tables(const Assessment& assessment, size_t most_rows) {
  const StoredRun& run = assessment.run;
  return without_empty({search_table(run, most_rows), verdict_table(run, most_rows),
                        untested_table(run, most_rows), environment_table(run.record, most_rows)});
}

}  // namespace attndiff
