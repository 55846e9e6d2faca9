#include "harness/sweep/sweep_ending.hpp"

#include <iostream>

#include "cases/text.hpp"
#include "reports/summary/separating_axes.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {

Ending summarise_sweep(const Summary& summary, const BitEquality& bits, Session& session,
                       const std::string& program) {
  std::cout << summary.text(bits, !session.gate().is_set());
  if (summary.failures() > 0 && summary.results() > 1 && !session.gate().is_set()) {
    const auto camp_of = [&](const StoredResult& one) { return camp_under(summary.policy(), one); };
    std::cout << separating_axes_text(separating_axes(session.read_back(), camp_of));
  }
  if (summary.faults() > 0) {
    std::cout << "For a failure's cause and a reproducer: "
              << printable(shell_word(program) + " explain " +
                           shell_word(session.store().folder().string()))
              << '\n';
  }
  std::string outcome =
      with_commas(summary.failures()) + " of " + counted(summary.results(), "result") + " failed";
  if (summary.tested() < summary.results())
    outcome += ", " + with_commas(summary.results() - summary.tested()) + " not tested";
  return {.found_failure = summary.failures() > 0, .outcome = outcome, .counts = summary.counts()};
}

}  // namespace attndiff
