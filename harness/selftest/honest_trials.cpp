#include "harness/selftest/honest_trials.hpp"

#include "harness/judge/judge.hpp"
#include "harness/judge/lineup/lineup.hpp"
#include "harness/judge/promise_checks.hpp"
#include "harness/process/interruption.hpp"

namespace attndiff::selftest {

std::vector<std::vector<Case>> share_out(const std::vector<Case>& cases, int64_t parts) {
  std::vector<std::vector<Case>> shares(parts);
  std::map<uint64_t, size_t> turn_of_shape;
  for (const Case& c : cases) {
    Case shape = c;
    shape.inputs = Generator::normal;
    shape.seed = 0;
    const size_t turn =
        turn_of_shape.emplace(problem_id(shape), turn_of_shape.size()).first->second;
    // Each round starts one further on, or a matrix's last axes would decide the share.
    shares[(turn + turn / shares.size()) % shares.size()].push_back(c);
  }
  return shares;
}

void run_honest(const std::vector<Case>& cases, const std::vector<ImplementationConfig>& configs,
                const Settings& settings, Ledger& ledger) {
  Lineup lineup(configs, settings, ledger.log_sink());
  std::map<std::string, Promises> promises;
  for (const Implementation& member : lineup.members()) {
    ledger.add_implementation(member);
    promises[member.config().name] = member.config().promises;
  }
  BitEquality bits;
  std::optional<Judge> judge;
  std::optional<uint64_t> problem;
  for (const Case& c : cases) {
    ledger.step(case_text(c));
    // Other work shares the device, so no problem is timed against another.
    if (std::exchange(problem, problem_id(c)) != problem_id(c)) judge.emplace(settings);
    for (Implementation& member : lineup.members()) {
      throw_if_interrupted();
      if (!member.is_loaded()) continue;
      Result result = judge->judge(c, member);
      check_promises(bits.add(result), promises, result);
      ledger.add_honest(result, settings.policy.fails(result.verdict));
    }
  }
}

}  // namespace attndiff::selftest
