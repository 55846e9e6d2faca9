#include "harness/audit/audit_ending.hpp"

#include <fmt/format.h>

#include <iostream>
#include <set>

#include "cases/text.hpp"
#include "harness/audit/audit_extension.hpp"
#include "harness/audit/bad_call.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff::audit {
namespace {

constexpr size_t kMostLayersNamed = 12;

void add_functions(const Spool& spool, RunRecord& record) {
  for (const auto& [name, function] : spool.functions) {
    std::set<std::string> declared;
    for (const Result& result : spool.results) {
      if (result.implementation == name)
        declared.insert(result.rounding.begin(), result.rounding.end());
    }
    record.implementations.push_back(function.record);
    record.implementations.back().rounding.assign(declared.begin(), declared.end());
  }
}

std::string functions_table(const Spool& spool) {
  std::vector<std::vector<std::string>> rows = {
      {"function", "results", "pass", "drift", "inconclusive", "wrong", "worst error/budget"}};
  for (const auto& [name, function] : spool.functions) {
    std::array<int64_t, kVerdictCount> counts{};
    int64_t all = 0;
    double worst = 0;
    for (const Result& result : spool.results) {
      if (result.implementation != name || !result.measured) continue;
      ++all;
      ++counts[static_cast<size_t>(result.verdict)];
      worst = std::max(worst, result.measured->errors.budget_ratio);
    }
    if (all == 0) continue;
    std::vector<std::string>& row = rows.emplace_back(std::vector{name, with_commas(all)});
    for (const Verdict verdict :
         {Verdict::pass, Verdict::drift, Verdict::inconclusive, Verdict::wrong})
      row.push_back(with_commas(counts[static_cast<size_t>(verdict)]));
    row.push_back(fmt::format("{:.3g}", worst));
  }
  return rows.size() > 1 ? table_text(rows, "lrrrrrr") + "\n" : "";
}

std::string call_heading(const Result& result) {
  const CallPlace& place = place_of(result);
  return printable(place_text(result) + ", in " + result.implementation + " (" + place.function +
                   ")" +
                   (place.part.empty() ? "" : ", of which only " + place.part + " was kept")) +
         "\n  " + printable(result.message) + "\n";
}

std::string unjudged_text(const Spool& spool) {
  std::string text;
  for (const Result& result : spool.results) {
    if (result.verdict != Verdict::unsupported) continue;
    text += "Not judged: " + printable(result.implementation) + ", " + first_line(result.message) +
            "\n";
  }
  if (spool.cut_short > 0) {
    text += fmt::format("Not judged: the last calls of {} killed {}\n", spool.cut_short,
                        spool.cut_short == 1 ? "process" : "processes");
  }
  const auto first = std::ranges::find(spool.results, Verdict::inconclusive, &Result::verdict);
  if (first != spool.results.end()) text += "First inconclusive call: " + call_heading(*first);
  return text.empty() ? text : text + "\n";
}

std::string bad_layers_text(const std::vector<Result>& results) {
  std::set<int64_t> layers;
  for (const Result& result : results) {
    const std::optional<int64_t>& layer = place_of(result).layer;
    if (always_fails(result.verdict) && layer) layers.insert(*layer);
  }
  if (layers.empty()) return {};
  if (layers.size() > kMostLayersNamed) return " in " + counted(std::ssize(layers), "layer");
  return fmt::format(" in layer{} {}", layers.size() > 1 ? "s" : "", fmt::join(layers, ", "));
}

/// Empty if enough was judged for a pass to mean something.
std::string lack_of_verdicts(const std::vector<Result>& results) {
  constexpr int64_t kCallsForEachTested = 10;
  if (results.empty()) return "the program made no attention call that attndiff has a hook for";
  const int64_t tested = std::ranges::count_if(results, &Result::was_tested);
  if (tested == 0) return "no attention call could be judged";
  const int64_t inconclusive = std::ranges::count(results, Verdict::inconclusive, &Result::verdict);
  return tested * kCallsForEachTested < tested + inconclusive
             ? "over nine tenths of the calls are inconclusive"
             : "";
}

std::string outcome_text(const Spool& spool) {
  std::string text = with_commas(spool.failed) + " of " + counted(spool.judged, "call") +
                     " failed" + bad_layers_text(spool.results);
  for (const Verdict verdict : {Verdict::drift, Verdict::inconclusive, Verdict::unsupported}) {
    int64_t count = 0;
    for (const Result& result : spool.results)
      count += result.verdict == verdict ? place_of(result).count : 0;
    if (count == 0) continue;
    text += fmt::format(", {} {}", with_commas(count),
                        verdict == Verdict::unsupported ? "more not judged" : name_of(verdict));
  }
  return text;
}

void report_bad_call(Spool& spool, const std::string& program, Session& session) {
  const auto first = std::ranges::find(spool.results, Verdict::wrong, &Result::verdict);
  if (first == spool.results.end()) return;
  std::cout << "First bad call: " << call_heading(*first) << std::flush;
  const auto stored = std::ranges::find_if(
      spool.results, [](const Result& result) { return place_of(result).is_stored; });
  if (stored == spool.results.end()) {
    std::cout << "Its process ended before it could be stored.\n\n";
    return;
  }
  if (stored != first) std::cout << "First stored call: " << call_heading(*stored);
  std::cout << printable(keep_bad_call(spool, program, session, *stored)) << "\n";
  if (stored->repro.program.empty()) return;
  std::cout << "  " << printable(shell_line(stored->repro))
            << "\n\nFor its cause and a reproducer: "
            << printable(shell_word(program) + " explain " +
                         shell_word(session.store().folder().string()))
            << "\n";
}

}  // namespace

int conclude_audit(const std::filesystem::path& spool_folder, const std::string& failure,
                   const std::string& program, const FailurePolicy& policy, RunRecord record,
                   Session& session) {
  Spool spool = read_spool(spool_folder);
  add_functions(spool, record);
  record.fail_on = policy.added();
  session.open_search(std::move(record));
  remove_bad_call(session.store().folder());
  std::cout << "\n" << functions_table(spool) << unjudged_text(spool);
  Ending ending{.outcome = {}, .untested = spool.troubles};
  try {
    report_bad_call(spool, program, session);
  } catch (const std::runtime_error& error) {
    ending.untested.push_back(std::string("the bad call cannot be replayed: ") + error.what());
  }
  TestedCounts counts;
  for (Result& result : spool.results) {
    // No config has a scope for these, and a share of them is asked for below.
    result.in_scope = result.was_tested();
    counts.add(ResultKind(result), policy);
    if (result.measured && !result.message.empty())
      result.message = place_text(result) + ": " + result.message;
    session.store().append(result);
  }
  ending.counts = counts;
  ending.found_failure = spool.failed > 0 || counts.failures > 0;
  if (!failure.empty()) ending.untested.push_back("the program " + failure);
  if (const std::string lack = lack_of_verdicts(spool.results); !lack.empty())
    ending.untested.push_back(lack);
  ending.outcome = outcome_text(spool);
  return session.conclude(std::move(ending));
}

}  // namespace attndiff::audit
