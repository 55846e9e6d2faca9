#pragma once

#include <optional>
#include <string>

#include "harness/checks/promises.hpp"
#include "harness/worker/messages.hpp"
#include "reports/result.hpp"

namespace attndiff {

/// All that was seen of one case's output, over each of its problems.
struct Evidence {
  Measurement measured{.errors = {}, .reruns_equal = true, .path = {}};
  RowSpan unwritten;
  RowSpan not_finite;
  std::string guard_damage;

  void add(const Problem& problem, const RunReply& reply, const ErrorTally& errors);
};

struct PassRule {
  Promises promises;
  std::optional<double> max_rel_l2;
};

/// Adds each check that applies to the result, and with them its verdict and message.
void check_output(const Evidence& evidence, const PassRule& rule, Result& result);

}  // namespace attndiff
