#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "harness/sweep/gate.hpp"
#include "harness/sweep/output_folder.hpp"
#include "reports/gate/obstacles.hpp"
#include "reports/store/stored_run.hpp"

namespace attndiff {

/// What a command found, once its results are stored.
struct Ending {
  /// Where there is a gate, its findings take the place of these two.
  bool found_failure = false;
  std::string outcome;  // the words of the last line
  /// What kept it from testing all that it should.
  std::vector<std::string> untested{};
  /// Of a sweep's results, which then need not be read back.
  std::optional<TestedCounts> counts{};
  /// Of a command that chooses its cases as it goes.
  std::optional<int64_t> cases{};
  bool stopped_early = false;
  bool shard_tested_nothing = false;
  /// Its implementations are builds of one kernel, each to be compared with the one before.
  bool holds_releases = false;
};

/// A results folder from its first line to the exit code, with the gate that judges it.
class Session {
 public:
  /// Throws InputError if the folder or the gate will not do, and touches neither. `command` is
  /// what a baseline must have been made by.
  Session(const std::string& command, OutputFolder out, const GateFiles& gate,
          Extensions extensions = {});

  /// Either one touches the folder, so call it only once nothing more can be refused. Under
  /// --resume each gives what the folder held: a sweep's results one by one, and a search's, which
  /// are few, all at once.
  void open_sweep(RunRecord record, const StoredVisitor& on_stored = {});
  std::vector<Result> open_search(RunRecord record);

  /// All that the folder holds by now. No line is read for this twice.
  const StoredResults& read_back();
  /// For lines that were copied into the folder, and so need not be read back.
  void adopt(StoredResults results) { results_ = std::move(results); }

  RunStore& store() { return *store_; }
  const Gate& gate() const { return gate_; }
  const RunRecord& record() const { return record_; }

  /// Keeps what workers print. Any thread may call it, even before the folder is open.
  void log(std::string_view text);

  /// Prints the last line and completes run.json. Returns the exit code.
  int conclude(Ending ending);

 private:
  void open_folder(RunRecord record);
  void continue_record(const RunRecord& stored);
  void write_start();
  std::vector<std::string> obstacles_to(const StoredRun& run, const Ending& ending,
                                        const std::vector<std::string>& of_gate) const;
  StoredRun stored_run();

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  OutputFolder out_;
  Extensions extensions_;
  Gate gate_;
  RunRecord record_;
  std::mutex log_mutex_;
  std::string early_log_;  // what workers printed before there was a folder
  std::optional<RunStore> store_;
  bool is_sweep_ = false;
  StoredResults results_;  // of a sweep, as far as they have been read
};

}  // namespace attndiff
