#pragma once

#include <vector>

#include "harness/checks/evidence.hpp"
#include "harness/checks/reference.hpp"
#include "harness/driver/implementation.hpp"
#include "reports/result.hpp"

namespace attndiff {

/// Runs a case on an implementation and gives the verdict. It keeps the last problem's truth, so
/// cases that share a problem should come one after another.
class Judge {
 public:
  explicit Judge(const Settings& settings) : settings_(settings) {}

  Result judge(const Case& c, Implementation& implementation);

 private:
  /// Why the references do not fit in memory; empty once they are ready.
  std::string prepare_references(const Case& c);
  void examine(const Case& c, Rounding rounding, const RunInWorker& run, Evidence& evidence);

  const Settings& settings_;
  uint64_t problem_id_ = 0;
  std::vector<Reference> references_;
};

}  // namespace attndiff
