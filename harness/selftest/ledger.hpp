#pragma once

#include <mutex>
#include <set>

#include "harness/selftest/findings.hpp"
#include "reports/store/run_record.hpp"
#include "reports/store/run_store.hpp"
#include "reports/summary/progress_bar.hpp"

namespace attndiff::selftest {

/// Stores results and counts them, for any number of threads.
class Ledger {
 public:
  Ledger(RunStore& store, RunRecord& record, Findings& findings)
      : store_(store), record_(record), findings_(findings) {}

  /// Shows progress from now on, in trials and honest cases.
  void expect(int64_t steps) { progress_.emplace(steps); }
  void step(const std::string& activity);

  LogSink log_sink();
  void add_implementation(const Implementation& implementation);
  void add_seeded(const Result& result);
  /// A second result for one case and implementation is dropped, unless it is an alarm.
  void add_honest(const Result& result, bool is_alarm);
  bool has_result(const std::string& implementation, const Case& c);
  void add_trial(FaultTrial trial);
  void add_trial(BlindTrial trial);
  void add_obstacle(std::string text);

 private:
  std::mutex mutex_;
  RunStore& store_;
  RunRecord& record_;
  Findings& findings_;
  std::set<std::pair<std::string, uint64_t>> stored_;
  std::optional<ProgressBar> progress_;
  int64_t steps_ = 0;
  int64_t failures_ = 0;
};

}  // namespace attndiff::selftest
