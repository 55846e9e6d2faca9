#include "harness/judge/checks/check.hpp"

#include <fmt/format.h>

#include <cmath>

#include "cases/text.hpp"

namespace attndiff {

CheckFinding no_rows_may(const char* fault, const RowSpan& rows, const Evidence& evidence) {
  if (rows.count == 0) return {};
  return wrong_if_any(
      at_stage(evidence.stage_of_fault,
               fmt::format("{} in {} of {} ({})", fault, with_commas(rows.count),
                           counted(evidence.measured.rows_total, "row"), rows.place_text())));
}

std::string excess_text(double ratio) {
  return std::isfinite(ratio) ? fmt::format("the worst by {:.4g}x", ratio)
                              : "the worst is not finite";
}

}  // namespace attndiff
