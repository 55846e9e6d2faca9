#include "harness/selftest/fault_trials.hpp"

#include "harness/driver/interruption.hpp"
#include "kernels/faults/catalogue.hpp"

namespace attndiff::selftest {
namespace {

using Outcome = FaultTrial::Outcome;

constexpr Seconds kHangLimit{0.5};

ImplementationConfig config_named(const std::string& name) {
  return find_implementation(name, "", "selftest");
}

std::vector<std::string> generators_of(const Probe& probe) {
  // Inputs cannot change a call's speed, or whether it returns.
  if (probe.symptom != Verdict::wrong) return {"normal"};
  if (probe.inputs.empty()) return {"normal", "telescope"};
  return {"normal", "telescope", probe.inputs};
}

}  // namespace

void FaultTrials::run(const Probe& probe, std::span<const int64_t> lengths) {
  Settings settings = settings_;
  settings.repeat = std::max(settings.repeat, probe.repeat);
  if (probe.symptom == Verdict::hang) settings.first_call_timeout = settings.timeout = kHangLimit;
  std::optional<Implementation> seeded;
  for (const int64_t length : lengths) {
    throw_if_interrupted();
    const std::string name = probe.implementation(length);
    ledger_.step(name + " at " + std::to_string(length));
    if (!probe.is_active(length, gpu_.problem.empty())) {
      ledger_.add_trial({probe.fault, length});
      continue;
    }
    if (!seeded || seeded->config().name != name) {
      seeded.emplace(config_named(name), settings, gpu_, ledger_.log_sink()).load();
      ledger_.add_implementation(*seeded);
    }
    ledger_.add_trial(try_at(probe, length, settings, *seeded));
  }
}

FaultTrial FaultTrials::try_at(const Probe& probe, int64_t length, const Settings& settings,
                               Implementation& seeded) {
  FaultTrial trial{probe.fault, length, Outcome::missed};
  Judge judge(settings);
  for (const std::string& inputs : generators_of(probe)) {
    if (!probe.earlier.empty())
      ledger_.add_seeded(judge.judge(probe.case_at(length, inputs, probe.earlier), seeded));
    const Case c = probe.case_at(length, inputs);
    trial.result = judge.judge(c, seeded);
    ledger_.add_seeded(trial.result);
    const Verdict verdict = trial.result.verdict;
    if (inputs == "normal" && !is_sparse(c) && verdict != Verdict::unsupported) {
      trial.caught_on_normal = verdict == probe.symptom;
      // Any test notices a call that does not come back with an output.
      const std::optional<RuleAlarms> alarms =
          trial.result.measured ? try_common_rules(c, seeded) : std::nullopt;
      trial.rules = alarms.value_or(RuleAlarms{true, true, true});
    }
    if (verdict == Verdict::unsupported) trial.outcome = Outcome::untested;
    if (verdict == probe.symptom) {
      trial.outcome = Outcome::caught;
      run_control(probe, length, inputs, judge);
    }
    if (trial.outcome != Outcome::missed || always_fails(verdict)) break;
  }
  return trial;
}

void FaultTrials::run_control(const Probe& probe, int64_t length, const std::string& inputs,
                              Judge& judge) {
  Implementation& control = control_for(probe);
  const bool is_timed = probe.symptom == Verdict::slow;
  const auto run_case = [&](const Case& c) {
    if (!is_timed && ledger_.has_result(control.config().name, c)) return;
    const Result result = judge.judge(c, control);
    ledger_.add_honest(result, settings_.policy.fails(result.verdict) ||
                                   (is_timed && result.verdict == Verdict::slow));
    if (result.verdict == Verdict::unsupported)
      ledger_.add_obstacle("the control of " + probe.fault + " did not run: " + result.message);
  };
  if (!probe.earlier.empty()) run_case(probe.case_at(length, inputs, probe.earlier));
  run_case(probe.case_at(length, inputs));
}

Implementation& FaultTrials::control_for(const Probe& probe) {
  const faults::Entry& entry = *faults::find_entry(probe.fault);
  const char* name = entry.scope == faults::Scope::own_kernel ? "seeded:none"
                     : entry.is_sparse()                      ? "sparse"
                                                              : "splitkv";
  const auto [place, is_new] =
      controls_.try_emplace(name, config_named(name), settings_, gpu_, ledger_.log_sink());
  if (is_new) {
    place->second.load();
    ledger_.add_implementation(place->second);
  }
  return place->second;
}

}  // namespace attndiff::selftest
