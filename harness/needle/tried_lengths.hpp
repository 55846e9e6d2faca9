#pragma once

#include <functional>
#include <map>
#include <vector>

#include "harness/needle/length_judge.hpp"

namespace attndiff {

/// The lengths tried so far. None is tried twice, and those that an earlier run stored are not
/// tried again. Trying one may throw ServerLost.
class TriedLengths {
 public:
  using Listener = std::function<void(const Result&)>;

  /// `on_result` is given each new result as it comes.
  TriedLengths(const NeedleOptions& options, TrialRunner& runner,
               const std::vector<Result>& earlier, Listener on_result);

  /// It comes first.
  Result control();
  /// The same again, to see whether the server has gone bad meanwhile.
  Result closing_control();
  /// Unless a length is wrong already, tries many more prompts beside the longest that had a miss.
  void look_into_misses();
  Result at(int64_t aim, int64_t least_trials);

  bool has(int64_t aim) const { return by_aim_.contains(aim); }
  std::vector<int64_t> aims() const;
  /// In the order tried. No two have one kv_len.
  const std::vector<Result>& results() const { return results_; }
  /// The most by which the server's count has been off the aim, near this length.
  int64_t miss_near(int64_t aim) const;

 private:
  Result recall_or(int64_t aim, const std::function<Result()>& judge);

  const NeedleOptions& options_;
  TrialRunner& runner_;
  const std::vector<Result>& earlier_;
  Listener on_result_;
  int64_t control_ = 0;
  std::map<int64_t, Result> by_aim_;
  std::vector<Result> results_;
};

}  // namespace attndiff
