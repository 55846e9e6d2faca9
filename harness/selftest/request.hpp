#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/selftest/selftest.hpp"
#include "harness/sweep/gate.hpp"
#include "harness/sweep/output_folder.hpp"
#include "harness/sweep/plan.hpp"

namespace attndiff::selftest {

/// `faults` is `blind` and `lengths`.
enum class Part { all, faults, blind, lengths, honest };

/// What `attndiff selftest` was asked to do.
struct Request {
  bool quick = false;
  Part part = Part::all;
  std::vector<std::string> faults;  // empty for all
  std::vector<int64_t> lengths;     // empty for those that suit the machine
  std::string honest_suite = "honest-kernels";
  ImplementationChoice honest_kernels;
  std::optional<int64_t> jobs;
  OutputFolder out;
  GateFiles gate;
};

/// Lengths that faults can be tried at, from a list such as "1k,8k". Throws InputError.
std::vector<int64_t> parse_lengths(const std::string& text);

/// Throws InputError, or std::runtime_error if the device that it asks for is not there.
SelftestPlan plan_selftest(const Request& request);

}  // namespace attndiff::selftest
