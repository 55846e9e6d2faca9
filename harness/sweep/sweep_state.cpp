#include "harness/sweep/sweep_state.hpp"

namespace attndiff {

SweepState::SweepState(const CaseList& cases, const Lanes& lanes,
                       std::function<bool(const Result&)> ends_sweep)
    : summary(lanes[0].settings().policy),
      speed(lanes[0].settings(), lanes.size() > 1 ? &machine : nullptr),
      cases_(cases),
      lineup_(lanes[0]),
      ends_sweep_(std::move(ends_sweep)) {}

void SweepState::replay(const Result& result, const StoredResult& brief) {
  const int64_t members = std::ssize(lineup_.members());
  const int64_t index = replayed_ / members;
  const int64_t member = replayed_ % members;
  if (brief.row != replayed_ || index == std::ssize(cases_) || brief.id != case_id(cases_[index]) ||
      result.implementation != lineup_.members()[member].config().name)
    return;
  recall(result, member);
  count(result);
  ++replayed_;
}

void SweepState::end_replay(const StoredResults& stored) {
  stored_ = std::ssize(stored);
  if (replayed_ < stored_) out_of_turn_.emplace(stored);
}

std::optional<Result> SweepState::find_stored(const std::string& implementation,
                                              const Case& c) const {
  const StoredResult* found =
      out_of_turn_ ? out_of_turn_->find(implementation, case_id(c)) : nullptr;
  return found != nullptr ? std::optional(found->whole()) : std::nullopt;
}

void SweepState::recall(const Result& result, int64_t member) {
  speed.remember(result, member == 0);
  bits.add(result);
}

void SweepState::count(const Result& result) {
  summary.add(result);
  ending_ = ending_ || (ends_sweep_ && ends_sweep_(result));
}

}  // namespace attndiff
