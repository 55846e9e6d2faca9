#pragma once

#include <functional>
#include <optional>

#include "cases/suite/case_list.hpp"
#include "harness/judge/speed/speed_watch.hpp"
#include "harness/sweep/lanes.hpp"
#include "reports/store/stored_results.hpp"
#include "reports/summary/summary.hpp"

namespace attndiff {

/// What a sweep knows from its results so far, which must come in the order of its cases. Those
/// that were stored before --resume bring it back to where it stood.
class SweepState {
 public:
  /// Unless `ends_sweep` is null, the sweep stops after the first result of which it is true.
  SweepState(const CaseList& cases, const Lanes& lanes,
             std::function<bool(const Result&)> ends_sweep);

  /// For each stored result as it is read. They are counted here for as long as they come in turn,
  /// which is to the end unless the file was edited.
  void replay(const Result& result, const StoredResult& brief);
  /// Then for all of them.
  void end_replay(const StoredResults& stored);
  int64_t replayed() const { return replayed_; }
  int64_t count_repeated() const { return out_of_turn_ ? out_of_turn_->count_repeated() : 0; }
  /// One that was stored out of turn. Any thread may ask.
  std::optional<Result> find_stored(const std::string& implementation, const Case& c) const;

  /// For a stored result, in place of the checks that relate a fresh one to the others.
  void recall(const Result& result, int64_t member);
  void count(const Result& result);
  /// Results that were stored before are all counted, even past the one that ends the sweep.
  bool has_ended() const { return ending_ && summary.results() >= stored_; }

  Summary summary;
  BitEquality bits;
  SharedMachine machine;
  SpeedWatch speed;

 private:
  const CaseList& cases_;
  const Lineup& lineup_;
  std::function<bool(const Result&)> ends_sweep_;
  bool ending_ = false;
  int64_t stored_ = 0;
  int64_t replayed_ = 0;
  std::optional<ResultLookup> out_of_turn_;
};

}  // namespace attndiff
