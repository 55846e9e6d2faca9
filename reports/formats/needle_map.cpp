#include "reports/formats/needle_map.hpp"

#include "reports/formats/clean_text.hpp"
#include "reports/formats/page_json.hpp"
#include "reports/summary/needle_text.hpp"

namespace attndiff {
namespace {

constexpr size_t kMostLengths = 120;

std::string whole_json(int64_t number) {
  return std::to_string(number);
}

std::string side_json(const NeedleProbe& probe, Whose whose) {
  if (answers_of(probe, whose).empty()) return "null";
  std::vector<std::array<int64_t, 3>> recalls;
  for (size_t depth = 0; depth < probe.depths.size(); ++depth)
    recalls.push_back(count_recalls(probe, whose, depth));
  const auto timing = [&](double NeedleAnswer::*which) {
    return number_text(median_timing(probe, whose, which), 3);
  };
  const auto counts_json = [](const auto& counts) { return json_list(counts, whole_json); };
  return json_object({{"recalls", json_list(recalls, counts_json)},
                      {"first_token_seconds", timing(&NeedleAnswer::first_token_seconds)},
                      {"tokens_per_second", timing(&NeedleAnswer::tokens_per_second)}});
}

}  // namespace

std::string needle_map_json(const StoredRun& run) {
  const std::vector<const Result*> results = needle_results(run.results);
  if (results.empty()) return "null";
  const auto length_json = [&](const Result* result) {
    return json_object({{"row", whole_json(result - run.results.data())},
                        {"tokens", whole_json(result->axes.kv_len)},
                        {"server", side_json(*result->needle, Whose::server)},
                        {"reference", side_json(*result->needle, Whose::reference)}});
  };
  return json_object({{"depths", json_list(results.front()->needle->depths, whole_json)},
                      {"lengths", json_list(results, length_json)}});
}

ReportTable needle_table(const StoredRun& run) {
  ReportTable table{"Needles by depth and length", {}, "rl", {}};
  for (std::vector<std::string>& row : needle_rows(needle_results(run.results))) {
    if (table.header.empty()) {
      table.header = std::move(row);
    } else {
      table.add(std::move(row), kMostLengths);
    }
  }
  table.alignment.resize(table.header.size(), 'r');
  return table;
}

std::vector<std::string> needle_details(const NeedleFinding& finding) {
  std::vector<std::string> details = {
      short_line("Shape: " + shape_text(finding.shape) + "; " + finding.evidence + ".")};
  if (finding.bracket) details.push_back("Bracket: " + bracket_text(*finding.bracket) + ".");
  if (!finding.kernel_command.empty())
    details.push_back("To search the kernel: " + clean_line(finding.kernel_command));
  return details;
}

}  // namespace attndiff
