#include "harness/needle/needle_report.hpp"

#include <fmt/format.h>

#include "cases/text.hpp"
#include "harness/needle/needle_extension.hpp"
#include "harness/needle/needle_text.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

constexpr int kColumnDigits = 9;
constexpr int kCellDigits = 3;

/// Empty if it is not known.
std::string median_text(const NeedleProbe& probe, Whose whose, double NeedleAnswer::*timing,
                        int digits) {
  const double median = median_timing(probe, whose, timing);
  if (median <= 0) return {};
  const std::string rounded = fmt::format("{:.{}g}", median, digits);
  // "1230" reads better than "1.23e+03".
  return median < 1 ? rounded : fmt::format("{}", parse_real(rounded).value_or(median));
}

Figure::Cell depth_cell(const Result& result, Whose whose, size_t depth, int64_t percent) {
  const std::string place =
      fmt::format("{}, depth {}%: ", counted(result.axes.kv_len, "token"), percent);
  if (answers_of(probe_of(result), whose).empty()) return {"–", "untested", place + "no answer"};
  const auto [found, corrupted, missing] = count_recalls(probe_of(result), whose, depth);
  const int64_t all = found + corrupted + missing;
  const char* tone = found == all ? "good" : 2 * found >= all ? "warn" : "bad";
  return {fmt::format("{}/{}{}", found, all, corrupted > 0 ? " ≈" : ""), tone,
          place + fmt::format("{} found, {} corrupted, {} missing", found, corrupted, missing)};
}

void add_map_rows(const std::vector<const Result*>& results, Whose whose, Figure& map) {
  const auto add = [&](const std::string& label, const auto& cell_of) {
    map.rows.push_back({(whose == Whose::reference ? "reference, " : "") + label});
    for (const Result* result : results) map.rows.back().cells.push_back(cell_of(*result));
  };
  const auto add_timing = [&](const char* label, double NeedleAnswer::*timing) {
    add(label, [&](const Result& result) {
      return Figure::Cell{median_text(probe_of(result), whose, timing, kCellDigits)};
    });
  };
  const std::vector<int64_t>& depths = probe_of(*results.front()).depths;
  for (size_t i = 0; i < depths.size(); ++i) {
    add(fmt::format("depth {}%", depths[i]),
        [&](const Result& result) { return depth_cell(result, whose, i, depths[i]); });
  }
  add_timing("first token, s", &NeedleAnswer::first_token_seconds);
  add_timing("tokens/s", &NeedleAnswer::tokens_per_second);
}

}  // namespace

Facts server_facts(const ImplementationRecord& server) {
  Facts facts = {{"address", server.path}, {"model", server.version}};
  facts.insert(facts.end(), server.options.begin(), server.options.end());
  return facts;
}

Facts needle_columns(const Result& result) {
  const NeedleProbe probe = has_probe(result) ? probe_of(result) : NeedleProbe{};
  Facts columns = {{"trials", std::to_string(probe.trials.size())},
                   {"trials_passed", std::to_string(count_trials(probe, Whose::server).passed)}};
  for (size_t recall = 0; recall < kRecallNames.size(); ++recall) {
    int64_t count = 0;
    for (size_t depth = 0; depth < probe.depths.size(); ++depth)
      count += count_recalls(probe, Whose::server, depth)[recall];
    columns.emplace_back(kRecallNames[recall], std::to_string(count));
  }
  const auto add_timing = [&](const char* name, double NeedleAnswer::*timing) {
    columns.emplace_back(name, median_text(probe, Whose::server, timing, kColumnDigits));
  };
  add_timing("first_token_seconds", &NeedleAnswer::first_token_seconds);
  add_timing("tokens_per_second", &NeedleAnswer::tokens_per_second);
  return columns;
}

std::vector<std::string> needle_findings(const SearchRecord& search) {
  const NeedleFinding& finding = finding_of(search);
  std::vector<std::string> sentences = {
      first_line("Shape: " + shape_text(finding.shape) + "; " + finding.evidence + ".")};
  if (finding.bracket) sentences.push_back("Bracket: " + bracket_text(*finding.bracket) + ".");
  if (!finding.kernel_command.empty())
    sentences.push_back("To search the kernel: " + finding.kernel_command);
  return sentences;
}

std::optional<Figure> needle_map(const std::vector<Result>& results) {
  const std::vector<const Result*> sorted = needle_results(results);
  if (sorted.empty()) return std::nullopt;
  Figure map{"Needles by depth and length", needle_rows(sorted), "rl", "tokens"};
  map.alignment.resize(map.table.front().size(), 'r');
  map.note =
      "A cell shows how many needles were found; ≈ means that some came back corrupted. Timings "
      "are medians. Choose a cell for details.";
  bool has_reference = false;
  for (const Result* result : sorted) {
    map.columns.push_back({result, with_commas(result->axes.kv_len)});
    has_reference = has_reference || !answers_of(probe_of(*result), Whose::reference).empty();
  }
  add_map_rows(sorted, Whose::server, map);
  if (has_reference) add_map_rows(sorted, Whose::reference, map);
  return map;
}

}  // namespace attndiff
