#pragma once

#include <map>
#include <span>

#include "harness/driver/judge.hpp"
#include "harness/selftest/ledger.hpp"
#include "harness/selftest/probes.hpp"

namespace attndiff::selftest {

/// Tries faults one after another. The Judge gets a case and an implementation, as in any run.
class FaultTrials {
 public:
  FaultTrials(const Settings& settings, const GpuFacts& gpu, Ledger& ledger)
      : settings_(settings), gpu_(gpu), ledger_(ledger) {}

  void run(const Probe& probe, std::span<const int64_t> lengths);

 private:
  FaultTrial try_at(const Probe& probe, int64_t length, const Settings& settings,
                    Implementation& seeded);
  /// The same kernel with no fault must pass the case, or the catch would prove nothing.
  void run_control(const Probe& probe, int64_t length, const std::string& inputs, Judge& judge);
  Implementation& control_for(const Probe& probe);

  const Settings& settings_;
  const GpuFacts& gpu_;
  Ledger& ledger_;
  std::map<std::string, Implementation> controls_;
};

}  // namespace attndiff::selftest
