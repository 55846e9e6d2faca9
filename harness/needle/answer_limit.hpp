#pragma once

#include <algorithm>
#include <cstdint>

#include "harness/needle/needle_record.hpp"

namespace attndiff {

/// How many tokens the model may write. It needs room to reason, yet a broken one fills any room.
class AnswerLimit {
 public:
  AnswerLimit(int64_t first, int64_t most)
      : first_(std::min(first, most)), most_(most), limit_(first_) {}

  int64_t tokens() const { return std::min(limit_, ceiling()); }

  /// False if it is as large as it may be.
  bool grow() {
    if (tokens() == ceiling()) return false;
    limit_ = std::min(limit_ * kGrowth, ceiling());
    return true;
  }

  /// For a prompt that leaves no room for `limit`: a smaller one that has sufficed, or 0.
  int64_t below(int64_t limit) const {
    return limit / kGrowth >= first_ && limit / kGrowth > longest_right_ ? limit / kGrowth : 0;
  }

  /// Whether a right answer has taken over a quarter of `limit`.
  bool is_tight(int64_t limit) const { return limit < kGrowth * longest_right_; }
  /// Running on is a symptom only where right answers came nowhere near as far.
  bool is_far_too_long(int64_t tokens) const {
    return longest_right_ > 0 && !is_tight(tokens) && tokens >= std::min(kLeastEndless, most_);
  }

  void learn(const NeedleAnswer& answer) {
    limit_ = std::max(limit_, answer.token_limit);
    if (answer.passed()) longest_right_ = std::max(longest_right_, answer.answer_tokens);
  }

  /// Once endless answers have made a length wrong, waiting for more of them would take hours.
  void learn_from_wrong_length(const NeedleProbe& probe) {
    is_endless_ =
        is_endless_ || std::ranges::all_of(probe.trials, [&](const NeedleTrial& trial) {
          const NeedleAnswer& answer = trial.answer;
          return answer.passed() || (answer.hit_limit && is_far_too_long(answer.token_limit));
        });
  }

 private:
  static constexpr int64_t kGrowth = 4;
  static constexpr int64_t kLeastEndless = 1024;

  int64_t ceiling() const {
    return is_endless_ ? std::min(most_, std::max(kLeastEndless, kGrowth * longest_right_)) : most_;
  }

  int64_t first_;
  int64_t most_;
  int64_t limit_;
  int64_t longest_right_ = 0;
  bool is_endless_ = false;
};

}  // namespace attndiff
