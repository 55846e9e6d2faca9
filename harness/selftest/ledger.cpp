#include "harness/selftest/ledger.hpp"

#include <algorithm>

#include "harness/sweep/environment.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff::selftest {

void Ledger::step(const std::string& activity) {
  const std::lock_guard lock(mutex_);
  if (progress_) progress_->update(steps_++, failures_, activity);
}

LogSink Ledger::log_sink() {
  return [this](std::string_view text) {
    const std::lock_guard lock(mutex_);
    store_.log(text);
  };
}

void Ledger::add_implementation(const Implementation& implementation) {
  const ImplementationRecord added = record_of(implementation);
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(record_.implementations, added.name, &ImplementationRecord::name) > 0)
    return;
  record_.implementations.push_back(added);
  if (!added.problem.empty())
    findings_.notes.push_back(added.name + " did not load: " + first_line(added.problem));
}

void Ledger::add_seeded(const Result& result) {
  const std::lock_guard lock(mutex_);
  if (stored_.emplace(result.implementation, case_id(result.axes)).second) store_.append(result);
}

void Ledger::add_honest(const Result& result, bool is_alarm) {
  constexpr int64_t kLongKeys = 32 << 10;
  const std::lock_guard lock(mutex_);
  if (is_alarm) {
    findings_.false_alarms.push_back(result);
    ++failures_;
  }
  if (!stored_.emplace(result.implementation, case_id(result.axes)).second) return;
  store_.append(result);
  HonestTally& tally = findings_.honest[result.implementation];
  ++tally.verdicts[static_cast<size_t>(result.verdict)];
  if (!is_tested(result.verdict)) return;
  ++tally.tested;
  tally.long_tested += result.axes.kv_len > kLongKeys ? 1 : 0;
  if (result.verdict == Verdict::pass)
    tally.budget_ratio = std::max(tally.budget_ratio, result.measured->errors.budget_ratio);
}

bool Ledger::has_result(const std::string& implementation, const Case& c) {
  const std::lock_guard lock(mutex_);
  return stored_.contains({implementation, case_id(c)});
}

void Ledger::add_trial(FaultTrial trial) {
  const std::lock_guard lock(mutex_);
  failures_ += trial.outcome == FaultTrial::Outcome::missed ? 1 : 0;
  findings_.trials.push_back(std::move(trial));
}

void Ledger::add_trial(BlindTrial trial) {
  const std::lock_guard lock(mutex_);
  failures_ += trial.outcome == FaultTrial::Outcome::missed ? 1 : 0;
  findings_.blind_trials.push_back(std::move(trial));
}

void Ledger::add_obstacle(std::string text) {
  const std::lock_guard lock(mutex_);
  findings_.obstacles.push_back(std::move(text));
}

}  // namespace attndiff::selftest
