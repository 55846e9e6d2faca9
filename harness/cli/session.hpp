#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "harness/cli/plan.hpp"
#include "harness/driver/lineup.hpp"
#include "reports/run_record.hpp"
#include "reports/run_store.hpp"

namespace attndiff {

/// What `run` and `bisect` share: loading the implementations, the results folder and the exit
/// code.
class Session {
 public:
  /// Throws if nothing can be tested as asked. The folder is touched only once that is ruled out.
  Session(const std::string& command, const Arguments& arguments, const Plan& plan);

  Lineup& lineup() { return *lineup_; }
  RunStore& store() { return *store_; }

  /// Prints the last line, which starts with `outcome`, and completes run.json. Returns the exit
  /// code.
  int finish(bool found_failure, const std::function<bool(const std::string&)>& was_tested,
             const std::string& outcome);

 private:
  void check_lineup() const;
  void log(std::string_view text);

  const Arguments& arguments_;
  const Plan& plan_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  RunRecord record_;
  std::mutex log_mutex_;
  std::string early_log_;  // what workers printed before there was a folder
  std::optional<RunStore> store_;
  std::optional<Lineup> lineup_;  // last, since workers print until they exit
};

}  // namespace attndiff
