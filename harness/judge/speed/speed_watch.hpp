#pragma once

#include <map>
#include <optional>
#include <string>

#include "harness/judge/lineup/implementation.hpp"
#include "harness/judge/speed/baseline_pace.hpp"
#include "harness/judge/speed/cost_cliffs.hpp"
#include "harness/judge/speed/shared_machine.hpp"
#include "reports/store/result.hpp"

namespace attndiff {

/// Gives the verdict `slow`. A suspect is timed again, in turn with what it is compared with, and
/// must be slow every time.
class SpeedWatch {
 public:
  /// Where lanes share a `machine`, a suspect must also be slow while the others wait.
  explicit SpeedWatch(const Settings& settings, SharedMachine* machine = nullptr)
      : settings_(settings), machine_(machine) {}

  /// For --fail-slower.
  void hold_to(const StoredResults& baseline, double factor) {
    baseline_.emplace(baseline, factor);
  }

  /// Adds the checks to a fresh result, and remembers it. `pacer` is a sweep's first
  /// implementation.
  void check(Result& result, Implementation& implementation, Implementation* pacer = nullptr);
  /// For a result that is already stored.
  void remember(const Result& result, bool is_of_pacer);

 private:
  void check_on_device(Result& result, Implementation& implementation) const;
  void check_cliff(Result& result, Implementation& implementation);
  void check_pace(Result& result, Implementation& implementation, Implementation& pacer) const;
  std::optional<std::string> confirm(const Result& suspect, Implementation& implementation,
                                     const Yardstick& yardstick, Implementation& other) const;

  const Settings& settings_;
  SharedMachine* machine_;
  std::map<std::string, CostHistory> histories_;
  std::optional<Yardstick> pace_;  // the pacer's latest result
  std::optional<BaselinePace> baseline_;
};

}  // namespace attndiff
