#pragma once

#include <string>

#include "cases/sparse/sparse_problem.hpp"
#include "harness/operators/sparse/sampled_query.hpp"
#include "oracles/error_tally.hpp"

namespace attndiff {

struct LogitFindings {
  /// A query counts as one row, with the ratio of its worst logit.
  ErrorTally errors;
  std::string fault;  // empty if every logit is within its budget
};

LogitFindings check_logits(const SparseProblem& problem, Rounding rounding,
                           std::span<const SampledQuery> samples);

}  // namespace attndiff
