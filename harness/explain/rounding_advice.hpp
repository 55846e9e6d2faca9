#pragma once

#include <string>
#include <vector>

#include "harness/explain/sample.hpp"

namespace attndiff::explain {

/// Declarations under which every specimen in the last one's dtype is within budget.
struct RoundingAdvice {
  std::vector<std::string> declarations;
  double budget_ratio = 0;  // of the worst row, with them
};

/// Each single declaration that would do, or else each pair; the tightest comes first. Only those
/// that suit the case's formats, and whose rounding would look like the error.
std::vector<RoundingAdvice> advise_on_rounding(std::span<const Specimen> specimens);

}  // namespace attndiff::explain
