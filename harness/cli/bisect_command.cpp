#include <algorithm>
#include <iostream>

#include "cases/text.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/session.hpp"
#include "harness/search/bisection.hpp"
#include "reports/summary/progress_bar.hpp"
#include "reports/summary/search_text.hpp"

namespace attndiff {

int bisect_command(const Arguments& arguments) {
  const SearchRange range = parse_search_range(arguments.axis, arguments.range);
  const SearchOptions options{parse_max_modulus(arguments.max_modulus), arguments.thorough};
  const Plan plan = make_plan(arguments);
  const std::vector<SearchTarget> targets = search_targets(plan.cases.unpacked(), *range.axis);
  Session session("bisect", arguments, plan);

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
  const BisectionContext context{plan.settings, options,     session.earlier(),
                                 retries,       on_progress, store};
  for (const SearchTarget& target : targets) {
    for (Implementation& member : session.lineup().members()) {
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
  std::string outcome = with_commas(failing) + " of " + counted(std::ssize(searches), "bisection") +
                        " found a failure";
  int64_t untested = 0;
  for (const SearchRecord& search : searches)
    untested += std::ssize(search.probes) - search.tested_probes();
  if (untested > 0) outcome += ", with " + counted(untested, "probe") + " not tested";
  return session.finish(failing > 0, was_tested, outcome);
}

}  // namespace attndiff
