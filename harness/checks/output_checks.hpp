#pragma once

#include <optional>
#include <string>

#include "harness/checks/evidence.hpp"
#include "harness/checks/promises.hpp"

namespace attndiff {

struct PassRule {
  Promises promises;
  std::optional<double> max_rel_l2;
  bool has_nan_input = false;
  FailurePolicy policy{};
};

/// Adds each check that applies to the result, and with them its verdict and message.
void check_output(const Evidence& evidence, const PassRule& rule, Result& result);

/// Adds to the evidence what would make a result `wrong` in that of a call with other contents.
void add_other_contents(const Evidence& other, Evidence& evidence);

}  // namespace attndiff
