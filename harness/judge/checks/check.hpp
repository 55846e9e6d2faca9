#pragma once

#include <optional>

#include "harness/config/promises.hpp"
#include "harness/judge/evidence.hpp"
#include "harness/worker/check_info.hpp"

namespace attndiff {

struct PassRule {
  Promises promises;
  std::optional<double> max_rel_l2;
  bool has_nan_input = false;
  FailurePolicy policy{};
};

struct CheckFinding {
  Verdict verdict = Verdict::pass;
  std::string message;
};

/// Nothing where the check does not apply.
using CheckResult = std::optional<CheckFinding>;

/// A check that the driver makes of the evidence, whatever the operator.
struct Check : CheckInfo {
  CheckResult (*run)(const Evidence&, const PassRule&) = nullptr;
};

/// A pass if there is no fault.
inline CheckFinding wrong_if_any(const std::string& fault) {
  return {fault.empty() ? Verdict::pass : Verdict::wrong, fault};
}

/// Wrong if there are such rows.
CheckFinding no_rows_may(const char* fault, const RowSpan& rows, const Evidence& evidence);

/// "the worst by 3.2x"
std::string excess_text(double ratio);

}  // namespace attndiff
