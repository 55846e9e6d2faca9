#pragma once

#include <vector>

#include "harness/selftest/fault_trials.hpp"
#include "harness/selftest/ledger.hpp"
#include "harness/selftest/probes.hpp"

namespace attndiff::selftest {

struct SelftestPlan {
  Settings settings;
  GpuFacts gpu;
  std::vector<BlindSuite> blind;
  std::vector<int64_t> lengths;
  std::vector<Probe> probes;
  std::vector<Case> honest_cases;
  std::vector<ImplementationConfig> honest_kernels;
  bool is_shipped_suite = false;  // that of the honest cases
  int64_t jobs = 1;
};

/// The ledger holds all that finished, even if this throws Interrupted.
void run_selftest(const SelftestPlan& plan, Ledger& ledger);

}  // namespace attndiff::selftest
