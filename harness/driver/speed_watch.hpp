#pragma once

#include <map>
#include <optional>
#include <string>

#include "harness/checks/cost_cliffs.hpp"
#include "harness/driver/implementation.hpp"
#include "reports/result.hpp"

namespace attndiff {

/// Gives the verdict `slow`. A suspect is timed again, in turn with what it is compared with, and
/// must be slow every time.
class SpeedWatch {
 public:
  explicit SpeedWatch(const Settings& settings) : settings_(settings) {}

  /// Adds the checks to a fresh result, and remembers it.
  void check(Result& result, Implementation& implementation);
  /// For a result that is already stored.
  void remember(const Result& result, Implementation& implementation);

 private:
  void check_on_device(Result& result, Implementation& implementation) const;
  void check_cliff(Result& result, Implementation& implementation);
  void check_pace(Result& result, Implementation& implementation) const;

  const Settings& settings_;
  std::map<std::string, CostHistory> histories_;
  /// The first implementation of the run, and its latest result.
  Implementation* pacer_ = nullptr;
  std::optional<Yardstick> pace_;
};

}  // namespace attndiff
