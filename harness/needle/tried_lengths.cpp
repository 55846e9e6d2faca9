#include "harness/needle/tried_lengths.hpp"

#include <algorithm>

#include "cases/text.hpp"
#include "harness/needle/checks.hpp"
#include "harness/needle/needle_extension.hpp"

namespace attndiff {

TriedLengths::TriedLengths(const NeedleOptions& options, TrialRunner& runner,
                           const std::vector<Result>& earlier, Listener on_result)
    : options_(options), runner_(runner), earlier_(earlier), on_result_(std::move(on_result)) {}

Result TriedLengths::recall_or(int64_t aim, const std::function<Result()>& judge) {
  if (has(aim)) return by_aim_.at(aim);
  const auto stored = std::ranges::find_if(earlier_, [&](const Result& result) {
    return has_probe(result) && probe_of(result).aim == aim;
  });
  const bool is_new = stored == earlier_.end();
  const Result result = is_new ? judge() : *stored;
  runner_.learn(result);

  // A server that has stopped answering would make every later length look as bad as this one.
  const bool is_lost = is_new && result.checks.front().name == needle_check::kServer &&
                       (results_.empty() || !runner_.is_alive());
  const auto has_its_length = [&](const Result& other) { return other.axes == result.axes; };
  const bool is_kept = (!is_lost || result.verdict == Verdict::hang) &&
                       std::ranges::none_of(results_, has_its_length) &&
                       (!is_new || std::ranges::none_of(earlier_, has_its_length));
  if (is_kept) results_.push_back(result);
  if (is_kept && is_new) on_result_(result);
  if (is_lost) {
    throw ServerLost("the server stopped answering at " + counted(aim, "token") + ": " +
                     result.message);
  }
  return by_aim_.emplace(aim, result).first->second;
}

Result TriedLengths::control() {
  const std::optional<Mishap> hang = runner_.calibrate();
  control_ = std::max(options_.control, runner_.shortest());
  return recall_or(control_, [&] {
    if (!hang) return judge_control(runner_, options_, control_);
    Result result = blank_result(options_, control_);
    result.add_check(hang->check, hang->verdict, hang->message);
    return result;
  });
}

Result TriedLengths::closing_control() {
  int64_t aim = control_;
  while (has(aim)) ++aim;
  return recall_or(aim, [&] { return judge_control(runner_, options_, aim); });
}

Result TriedLengths::at(int64_t aim, int64_t least_trials) {
  return recall_or(aim,
                   [&] { return judge_length(runner_, options_, aim, least_trials, results_); });
}

void TriedLengths::look_into_misses() {
  int64_t aim = 0;
  for (const auto& [tried, result] : by_aim_) {
    if (result.verdict == Verdict::wrong) return;
    if (tried > control_ && result.verdict <= Verdict::slow &&
        count_trials(probe_of(result), Whose::server).failed > 0)
      aim = tried;
  }
  // A length has one result, so take a neighbour that the server will count as another.
  const int64_t step = 1 + 2 * miss_near(aim);
  while (has(aim)) aim -= step;
  int64_t short_aim = control_;
  while (has(short_aim)) ++short_aim;
  if (aim > short_aim)
    recall_or(aim, [&] { return judge_misses(runner_, options_, aim, short_aim); });
}

std::vector<int64_t> TriedLengths::aims() const {
  std::vector<int64_t> aims;
  for (const auto& [aim, result] : by_aim_) aims.push_back(aim);
  return aims;
}

int64_t TriedLengths::miss_near(int64_t aim) const {
  int64_t miss = 0;
  for (const auto& [other, result] : by_aim_) {
    if (std::abs(other - aim) > aim / 16) continue;
    for (const NeedleTrial& trial : probe_of(result).trials)
      miss = std::max(miss, std::abs(trial.answer.prompt_tokens - other));
  }
  return miss;
}

}  // namespace attndiff
