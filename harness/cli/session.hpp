#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "harness/cli/gate.hpp"
#include "harness/cli/plan.hpp"
#include "harness/sweep/lanes.hpp"
#include "reports/gate/obstacles.hpp"
#include "reports/store/earlier_results.hpp"
#include "reports/store/result_index.hpp"
#include "reports/store/run_record.hpp"
#include "reports/store/run_store.hpp"

namespace attndiff {

/// What `run`, `bisect` and `needle` share: the results folder, the gate and the exit code. For the
/// first two it also loads the implementations.
class Session {
 public:
  /// Throws if nothing can be tested as asked. The folder is touched only once that is ruled out.
  Session(const std::string& command, const Arguments& arguments, const Plan& plan);
  /// With no implementation to load. It checks the flags, and open() then touches the folder.
  Session(const std::string& command, const Arguments& arguments);
  void open(RunRecord record);

  const Lanes& lanes() const { return *lanes_; }
  /// The first lane's. The others are like it.
  Lineup& lineup() const { return (*lanes_)[0]; }
  RunStore& store() { return *store_; }
  /// What the folder held under --resume: for a sweep, and then for a search.
  const EarlierResults& earlier_of_sweep() const { return earlier_of_sweep_; }
  const ResultIndex& earlier() const { return earlier_index_; }
  const std::vector<Result>& earlier_results() const { return earlier_; }
  bool is_gated() const { return gate_.is_set(); }
  const Gate& gate() const { return gate_; }
  const RunRecord& record() const { return record_; }
  /// Of a sweep's results, which then need not be read back.
  void note_counts(TestedCounts counts) { counts_ = std::move(counts); }
  void note_early_stop() { record_.stopped_early = true; }

  /// Prints the last line and completes run.json. Returns the exit code. Where there is a gate, its
  /// findings take the place of `found_failure` and `outcome`.
  int finish(bool found_failure, const std::function<bool(const std::string&)>& was_tested,
             std::string outcome);
  /// The same, where the caller knows what kept the run from testing all that it should.
  int conclude(bool found_failure, const std::vector<std::string>& untested, std::string outcome);

 private:
  void check_lineup() const;
  void take_up_earlier_results();
  bool holds_releases() const;
  std::vector<std::string> obstacles_to(const StoredRun& run) const;
  void log(std::string_view text);

  const Arguments& arguments_;
  const Plan* plan_ = nullptr;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Gate gate_;
  bool shard_tested_nothing_ = false;
  std::optional<TestedCounts> counts_;
  RunRecord record_;
  EarlierResults earlier_of_sweep_;
  std::vector<Result> earlier_;
  ResultIndex earlier_index_;
  std::mutex log_mutex_;
  std::string early_log_;  // what workers printed before there was a folder
  std::optional<RunStore> store_;
  std::optional<Lanes> lanes_;  // last, since workers print until they exit
};

}  // namespace attndiff
