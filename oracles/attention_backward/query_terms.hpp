#pragma once

#include "oracles/attention_backward/gradient_rule.hpp"
#include "oracles/softmax/eigen_oracle.hpp"

namespace attndiff {

/// The queries whose terms those rows of any gradients need, in order and each once.
std::vector<RowId> queries_behind(const Problem& problem, std::span<const RowId> rows);

/// One for each query, from the forward oracle.
std::vector<QueryTerms> query_terms(const Problem& problem, Rounding rounding,
                                    std::span<const RowId> queries, const InputSource& source);

/// Calls `use(index, output, stats)` for each query, from many threads. Only a part of the true
/// output is held at a time.
void for_each_true_row(
    const Problem& problem, std::span<const RowId> queries, const InputSource& source,
    const std::function<void(int64_t, std::span<const double>, const RowStats&)>& use);

}  // namespace attndiff
