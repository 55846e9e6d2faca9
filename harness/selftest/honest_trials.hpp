// Runs kernels with no seeded fault, on which every failure is a false alarm.
#pragma once

#include <vector>

#include "harness/selftest/ledger.hpp"

namespace attndiff::selftest {

/// Cases that differ only in inputs, placement and execution stay together and in order. So a
/// library compiles each shape once, and promises between cases can be checked.
std::vector<std::vector<Case>> share_out(const std::vector<Case>& cases, int64_t parts);

void run_honest(const std::vector<Case>& cases, const std::vector<ImplementationConfig>& configs,
                const Settings& settings, Ledger& ledger);

}  // namespace attndiff::selftest
