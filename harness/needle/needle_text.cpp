#include "harness/needle/needle_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "cases/text.hpp"
#include "harness/needle/needle_extension.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

using Cells = std::vector<std::string>;

std::string recall_cell(const NeedleProbe& probe, size_t depth) {
  const auto [found, corrupted, missing] = count_recalls(probe, Whose::server, depth);
  if (probe.trials.empty()) return "";
  return fmt::format("{} of {}", found, found + corrupted + missing) +
         (corrupted > 0 ? fmt::format(", {} corrupted", corrupted) : "");
}

void add_timing_cells(const NeedleProbe& probe, Whose whose, Cells& cells) {
  const double first = median_timing(probe, whose, &NeedleAnswer::first_token_seconds);
  const double rate = median_timing(probe, whose, &NeedleAnswer::tokens_per_second);
  cells.push_back(first > 0 ? fmt::format("{:.3f} s", first) : "");
  cells.push_back(rate > 0 ? fmt::format("{:.1f}", rate) : "");
}

std::string labelled(std::string_view label, const std::string& text) {
  return "  " + padded(label, 13) + text + "\n";
}

std::string length_span(int64_t first, int64_t last) {
  return with_commas(first) + (last > first ? ".." + with_commas(last) : "");
}

/// One line for each run of lengths that share a verdict and the check that gave it.
std::string remarks_text(const std::vector<const Result*>& results) {
  const auto check_of = [](const Result& result) {
    const auto check = std::ranges::find(result.checks, result.verdict, &CheckOutcome::verdict);
    return check == result.checks.end() ? "" : check->name;
  };
  std::string text;
  for (size_t first = 0, end = 0; first < results.size(); first = end) {
    const Result& result = *results[first];
    while (end < results.size() && results[end]->verdict == result.verdict &&
           check_of(*results[end]) == check_of(result)) {
      ++end;
    }
    if (result.verdict == Verdict::pass) continue;
    text += labelled(name_of(result.verdict),
                     length_span(result.axes.kv_len, results[end - 1]->axes.kv_len) +
                         (is_tested(result.verdict) ? ": " : ", NOT tested: ") +
                         first_line(result.message));
  }
  return text;
}

std::string effort_text(const std::vector<const Result*>& results) {
  int64_t trials = 0;
  int64_t at_limit = 0;
  std::vector<int64_t> tested;
  std::map<std::string, int64_t> retried;
  for (const Result* result : results) {
    if (is_tested(result->verdict)) tested.push_back(result->axes.kv_len);
    for (const NeedleTrial& trial : probe_of(*result).trials) {
      ++trials;
      at_limit += trial.answer.hit_limit ? 1 : 0;
      for (const std::string& cause : trial.answer.retried) ++retried[cause];
    }
  }
  std::string text;
  if (!tested.empty()) {
    text += labelled("tested", counted(std::ssize(tested), "length") + " in " +
                                   length_span(tested.front(), tested.back()) + ", with " +
                                   counted(trials, "trial") + " in all");
  }
  if (at_limit > 0) text += labelled("token limit", counted(at_limit, "answer") + " ran to it");
  for (const auto& [cause, count] : retried)
    text += labelled("retried", counted(count, "request") + ": " + first_line(cause));
  return text;
}

}  // namespace

std::vector<const Result*> needle_results(const std::vector<Result>& results) {
  std::vector<const Result*> sorted;
  for (const Result& result : results) {
    if (has_probe(result)) sorted.push_back(&result);
  }
  std::ranges::sort(sorted, {}, [](const Result* result) { return result->axes.kv_len; });
  return sorted;
}

std::vector<Cells> needle_rows(const std::vector<const Result*>& results) {
  if (results.empty()) return {};
  const std::vector<int64_t>& depths = probe_of(*results.front()).depths;
  const bool has_reference = std::ranges::any_of(results, [](const Result* result) {
    return count_trials(probe_of(*result), Whose::reference).total() > 0;
  });
  std::vector<Cells> rows = {{"tokens", "verdict"}};
  for (const int64_t depth : depths) rows[0].push_back(fmt::format("found at {}%", depth));
  rows[0].insert(rows[0].end(), {"first token", "tokens a second"});
  if (has_reference)
    rows[0].insert(rows[0].end(), {"reference passed", "its first token", "its tokens a second"});
  for (const Result* result : results) {
    const NeedleProbe& probe = probe_of(*result);
    Cells& cells = rows.emplace_back();
    cells = {with_commas(result->axes.kv_len), std::string(name_of(result->verdict))};
    for (size_t depth = 0; depth < depths.size(); ++depth)
      cells.push_back(recall_cell(probe, depth));
    add_timing_cells(probe, Whose::server, cells);
    if (!has_reference) continue;
    const TrialCount reference = count_trials(probe, Whose::reference);
    cells.push_back(reference.total() > 0 ? reference.text() : "");
    add_timing_cells(probe, Whose::reference, cells);
  }
  return rows;
}

std::string shape_text(Shape shape) {
  if (shape == Shape::fade) return "gradual fade";
  if (shape == Shape::from_start) return "no length works";
  return std::string(kShapeNames[static_cast<size_t>(shape)]);
}

std::string bracket_text(const Bracket& bracket) {
  std::string text = "good at " + counted(bracket.last_good, "token") + ", bad at " +
                     with_commas(bracket.first_bad);
  if (!bracket.confidence) return text;
  // Rounded down, and never certain.
  const double percent = std::min(std::floor(*bracket.confidence * 1000) / 10, 99.9);
  return text + fmt::format(" (confidence {:.1f}%)", percent);
}

std::string needle_text(const SearchRecord& search, const std::vector<Result>& results) {
  const std::vector<const Result*> sorted = needle_results(results);
  if (sorted.empty()) return {};
  const std::vector<Cells> rows = needle_rows(sorted);
  std::string text = table_text(rows, "rl" + std::string(rows[0].size() - 2, 'r')) + "\n" +
                     effort_text(sorted) + remarks_text(sorted);
  const NeedleFinding& finding = finding_of(search);
  if (finding.shape != Shape::none)
    text += labelled("shape", shape_text(finding.shape) + ": " + finding.evidence);
  if (finding.bracket) text += labelled("bracket", bracket_text(*finding.bracket));
  if (search.first_failure)
    text += labelled("rerun", printable(shell_line(search.first_failure->repro)));
  if (!finding.kernel_command.empty()) {
    text += "\nTo search the kernel itself, with --impl naming the one that the server uses:\n  " +
            printable(finding.kernel_command) + "\n";
  }
  return text + "\n";
}

}  // namespace attndiff
