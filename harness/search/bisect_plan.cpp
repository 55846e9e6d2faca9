#include "harness/search/bisect_plan.hpp"

#include <algorithm>
#include <iostream>

#include "cases/text.hpp"
#include "harness/sweep/lanes.hpp"
#include "harness/sweep/lineup_review.hpp"
#include "harness/sweep/planned_record.hpp"
#include "reports/summary/progress_bar.hpp"
#include "reports/summary/search_text.hpp"

namespace attndiff {
namespace {

RunRecord bisection_record(const Plan& plan, const Lineup& lineup, const SearchRange& range,
                           const SearchOptions& options) {
  RunRecord record = planned_record("bisect", plan, lineup);
  record.settings.emplace_back("--axis", range.axis->name);
  record.settings.emplace_back("--range",
                               std::to_string(range.first) + ".." + std::to_string(range.last));
  if (options.max_modulus != kDefaultMaxModulus)
    record.settings.emplace_back("--max-modulus", std::to_string(options.max_modulus));
  if (options.thorough) record.settings.emplace_back("--thorough", "on");
  return record;
}

std::string bisection_outcome(const std::vector<SearchRecord>& searches, int64_t failing) {
  std::string outcome = with_commas(failing) + " of " + counted(std::ssize(searches), "bisection") +
                        " found a failure";
  int64_t untested = 0;
  for (const SearchRecord& search : searches)
    untested += std::ssize(search.probes) - search.tested_probes();
  if (untested > 0) outcome += ", with " + counted(untested, "probe") + " not tested";
  return outcome;
}

}  // namespace

int bisect_plan(const Plan& plan, const SearchRange& range, const SearchOptions& options,
                Session& session) {
  const std::vector<SearchTarget> targets = search_targets(plan.cases.unpacked(), *range.axis);
  const Lanes lanes(plan.implementations, plan.settings, {},
                    [&](std::string_view text) { session.log(text); });
  Lineup& lineup = lanes[0];
  check_lineup(plan, lineup);
  const std::vector<Result> stored =
      session.open_search(bisection_record(plan, lineup, range, options));
  const ResultIndex earlier(stored);

  std::vector<SearchRecord> searches;
  int64_t failing = 0;
  ProgressBar progress(std::ssize(targets) * std::ssize(plan.implementations));
  const auto on_progress = [&](const Result& result) {
    progress.update(std::ssize(searches), failing,
                    result.implementation + " " + std::string(name_of(result.verdict)) + " at " +
                        case_text(result.axes));
  };
  const auto store = [&](const Result& result) { session.store().append(result); };
  RetryLog retries(session.store().folder());
  const BisectionContext context{plan.settings, options, earlier, retries, on_progress, store};
  for (const SearchTarget& target : targets) {
    for (Implementation& member : lineup.members()) {
      const SearchRecord& search = searches.emplace_back(bisect(target, range, member, context));
      failing += search.failing.empty() ? 0 : 1;
      session.store().replace_file("bisect.json", bisect_json(searches));
      progress.clear();
      std::cout << search_text(search) << '\n' << std::flush;
    }
  }
  if (searches.size() > 1) std::cout << searches_table(searches) << '\n';

  const auto was_tested = [&](const std::string& name) {
    return std::ranges::any_of(searches, [&](const SearchRecord& search) {
      return search.implementation == name && search.tested_probes() > 0;
    });
  };
  Ending ending{.found_failure = failing > 0,
                .outcome = bisection_outcome(searches, failing),
                .untested = load_obstacles(plan, lineup),
                .holds_releases = may_be_releases(plan.implementations)};
  if (const auto idle = idle_obstacle(session.record(), plan.named_by_impl, was_tested))
    ending.untested.push_back(*idle);
  return session.conclude(std::move(ending));
}

}  // namespace attndiff
