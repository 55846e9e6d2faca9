// Reads a GradientModule's truth in the terms of the Eigen oracle, on the host.
#pragma once

#include "cases/attention_backward/gradient_rows.hpp"
#include "oracles/attention_backward/audited_gradients.hpp"
#include "oracles/gpu/attention_backward/gradient_module.hpp"

namespace attndiff {

/// Neighbouring queries come in one copy. `check` is given each GradientModule::Error.
template <typename Check>
std::vector<QueryTerms> read_terms(GradientModule& module, const Problem& problem,
                                   std::span<const RowId> queries, Check check) {
  const GradientRows dq(problem, Output::dq);
  std::vector<QueryTerms> terms(queries.size());
  for (size_t first = 0, end = 1; first < queries.size(); first = end++) {
    while (end < queries.size() && dq.number_of(queries[end]) == dq.number_of(queries[end - 1]) + 1)
      ++end;
    check(module.read_terms(dq.number_of(queries[first]),
                            std::span(terms).subspan(first, end - first)));
  }
  return terms;
}

template <typename Check>
OtherGradientRow read_row(GradientModule& module, const GradientRows& gradient, const RowId& row,
                          Check check) {
  OtherGradientRow found{std::vector<double>(gradient.channels), {}};
  check(module.read_truth(row.output, gradient.number_of(row), found.values.data(), &found.stats));
  return found;
}

}  // namespace attndiff
