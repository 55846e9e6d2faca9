#include "reports/formats/summary_tables.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "cases/text.hpp"
#include "reports/formats/clean_text.hpp"
#include "reports/formats/kernel_table.hpp"
#include "reports/store/extension.hpp"
#include "reports/summary/search_coverage.hpp"
#include "reports/summary/search_text.hpp"

namespace attndiff {
namespace {

/// A library has hundreds of kernels.
constexpr size_t kKernelsForEachRow = 5;

ReportTable verdict_table(const StoredRun& run, size_t most_rows) {
  struct Tally {
    std::array<int64_t, kVerdictCount> verdicts{};
    int64_t results = 0;
    int64_t tested = 0;
    double budget_ratio = -1;
  };
  std::map<std::string_view, Tally> tallies;
  std::array<bool, kVerdictCount> occurs{true};
  for (const StoredResult& result : run.results) {
    Tally& tally = tallies[result.implementation()];
    occurs[static_cast<size_t>(result.verdict())] = true;
    ++tally.verdicts[static_cast<size_t>(result.verdict())];
    ++tally.results;
    tally.tested += result.kind->was_tested ? 1 : 0;
    if (result.kind->is_measured)
      tally.budget_ratio = std::max(tally.budget_ratio, result.budget_ratio);
  }
  ReportTable table("Implementations", {"implementation", "tested"}, "l");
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
    const StoredResult* example = nullptr;
    int64_t count = 0;
  };
  std::map<std::pair<std::string_view, std::string>, Reason> by_words;
  for (const StoredResult& result : run.results) {
    if (result.kind->was_tested) continue;
    // Reasons that differ only in their numbers are one reason.
    std::string words = short_line(result.kind->untested_reason);
    std::erase_if(words, [](unsigned char letter) { return std::isalpha(letter) == 0; });
    ++by_words.try_emplace({result.implementation(), words}, Reason{&result}).first->second.count;
  }
  std::vector<Reason> reasons;
  for (const auto& [words, reason] : by_words) reasons.push_back(reason);
  std::ranges::stable_sort(reasons, std::greater(), &Reason::count);
  ReportTable table("Not tested", {"implementation", "results", "reason"}, "lrl");
  for (const auto& [example, count] : reasons)
    table.add({example->implementation(), with_commas(count), example->whole().message}, most_rows);
  return table;
}

ReportTable search_table(const StoredRun& run, size_t most_rows) {
  ReportTable table("Searches", {"implementation", "case", "found", "probed", "may miss"}, "lllll");
  for (const SearchRecord& search : run.searches) {
    table.add({search.implementation, search_case_text(search), outcome_text(search),
               probed_text(search), join(possible_misses(search), "; ")},
              most_rows);
  }
  return table;
}

ReportTable environment_table(const StoredRun& run, size_t most_rows) {
  const RunRecord& record = run.record;
  ReportTable table("Environment", {"of", "name", "value"}, "lll");
  const auto add = [&](const std::string& owner, const Facts& facts) {
    for (const auto& [name, value] : facts) {
      if (!value.empty()) table.add({owner, name, value}, most_rows);
    }
  };
  add("attndiff", {{"version", record.attndiff_version}, {"fail on", join(record.fail_on, ", ")}});
  for (const ImplementationRecord& one : record.implementations) {
    if (run.extension != nullptr) {
      add(one.name, run.extension->facts(one));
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

}  // namespace

std::vector<ReportTable> summary_tables(const Assessment& assessment, size_t most_rows) {
  const StoredRun& run = assessment.run;
  return without_empty(
      {search_table(run, most_rows), verdict_table(run, most_rows), untested_table(run, most_rows),
       kernel_table(run, kKernelsForEachRow * most_rows), environment_table(run, most_rows)});
}

}  // namespace attndiff
