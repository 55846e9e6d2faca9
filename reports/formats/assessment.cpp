#include "reports/formats/assessment.hpp"

#include <algorithm>

#include "cases/text.hpp"
#include "reports/formats/clean_text.hpp"
#include "reports/gate/obstacles.hpp"
#include "reports/summary/never_tested.hpp"

namespace attndiff {
namespace {

std::string changes_text(const Comparison& comparison) {
  std::vector<std::string> parts;
  const auto add = [&](int64_t count, std::string text) {
    if (count > 0) parts.push_back(std::move(text));
  };
  const int64_t fresh = comparison.count(Change::new_failure);
  const int64_t lost = comparison.count(Change::coverage_lost);
  const int64_t slow = comparison.count(Change::too_slow);
  const int64_t known = comparison.count(Change::known_failure);
  const int64_t fixed = comparison.count(Change::fixed);
  parts.push_back(fresh > 0 ? counted(fresh, "new failure") : "no new failure");
  add(lost, "coverage lost in " + counted(lost, "result"));
  add(slow, counted(slow, "result") + " too slow");
  add(known, with_commas(known) + " known");
  add(comparison.waived(), with_commas(comparison.waived()) + " waived");
  add(fixed, with_commas(fixed) + " fixed");
  return join(parts, ", ");
}

std::string failures_text(const Assessment& assessment) {
  const StoredRun& run = assessment.run;
  if (!run.searches.empty()) {
    const int64_t found = std::ranges::count_if(
        run.searches, [](const SearchRecord& search) { return !search.failing.empty(); });
    const std::string searches = with_commas(std::ssize(run.searches)) +
                                 (run.searches.size() == 1 ? " search" : " searches");
    return found > 0 ? "a threshold in " + with_commas(found) + " of " + searches
                     : "no failure in " + searches;
  }
  const int64_t failures = std::ranges::count_if(assessment.standings, &Standing::fails);
  const int64_t tested = run.results.count_tested();
  return failures > 0 ? with_commas(failures) + " of " + counted(std::ssize(run.results), "result")
                      : "no failure in " + counted(tested, "tested result");
}

}  // namespace

Assessment::Assessment(const StoredRun& stored, const Comparison* against)
    : run(stored),
      comparison(against),
      policy(stored.policy()),
      obstacles(against != nullptr ? against->obstacles : obstacles_of(stored, false)),
      standings(stored.results.size()) {
  for (size_t row = 0; row < standings.size(); ++row)
    standings[row].fails = policy.fails(run.results[row].verdict());
  if (comparison != nullptr) {
    for (const Finding& finding : comparison->findings) {
      if (finding.after == nullptr) {
        vanished.push_back(&finding);
        continue;
      }
      Standing& standing = standings.at(finding.after->row);
      if (standing.finding == nullptr || (finding.fails() && !standing.fails))
        standing = {finding.fails(), &finding};
    }
  }
  failed = std::ranges::any_of(standings, &Standing::fails) ||
           std::ranges::any_of(vanished, &Finding::fails);
}

std::string Assessment::label(const Finding* finding) {
  if (finding == nullptr) return {};
  return finding->waiver ? "waived" : std::string(name_of(finding->change));
}

std::string Assessment::waiver_reason(const Finding* finding) const {
  if (finding == nullptr || !finding->waiver) return {};
  return comparison->waivers.at(*finding->waiver).reason;
}

std::string Assessment::subject() const {
  const RunRecord& record = run.record;
  std::string text = "attndiff " + record.command;
  if (!record.suite.empty()) text += " " + record.suite;
  if (!record.started.empty()) text += ", " + record.started;
  if (run.extension != nullptr && run.is_bisection() && !record.implementations.empty())
    return short_line(text + ", at " + record.implementations.front().path);
  const auto on_gpu = std::ranges::find_if_not(record.implementations, &std::string::empty,
                                               &ImplementationRecord::gpu);
  return short_line(text + ", on " +
                    (on_gpu == record.implementations.end() ? "the CPU" : on_gpu->gpu));
}

std::string Assessment::headline() const {
  const char* outcome = failed ? "Failed" : obstacles.empty() ? "Passed" : "Incomplete";
  // A bisection that was cut short has probes, but no searches to compare.
  const bool compared = comparison != nullptr && (comparison->failed() || !failed);
  return outcome + std::string(run.finished() ? ": " : " (unfinished): ") +
         (compared ? changes_text(*comparison) : failures_text(*this));
}

std::vector<std::string> Assessment::notices() const {
  std::vector<std::string> lines;
  for (const std::string& obstacle : obstacles) lines.push_back("Not a pass: " + obstacle + ".");
  const int64_t results = std::ssize(run.results);
  const int64_t untested = results - run.results.count_tested();
  if (untested > 0) {
    lines.push_back("Not tested: " + with_commas(untested) + " of " + counted(results, "result") +
                    " (" + number_text(100.0 * untested / results, 3) + "%).");
  }
  for (const ImplementationRecord& record : run.record.implementations) {
    if (!record.problem.empty()) lines.push_back(record.name + " did not load: " + record.problem);
  }
  if (untested > 0 && !run.is_bisection() && run.extension == nullptr) {
    NeverTested never_tested;
    for (const StoredResult& result : run.results)
      never_tested.add(result.implementation(), result.axes(), result.kind->was_tested);
    for (std::string& line : never_tested.lines()) lines.push_back(std::move(line));
  }
  if (comparison != nullptr) {
    for (const WaiverUse& waiver : comparison->waivers) {
      if (waiver.is_stale())
        lines.push_back("The waiver at " + waiver.where + " " + waiver.status_text() + ".");
    }
    for (const std::string& note : comparison->notes) lines.push_back("Baseline: " + note);
  }
  for (std::string& line : lines) line = short_line(line);
  return lines;
}

}  // namespace attndiff
