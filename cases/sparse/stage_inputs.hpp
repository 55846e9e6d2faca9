// What a stage that is judged alone gets in place of the output of the one before it.
#pragma once

#include "cases/sparse/sparse_problem.hpp"

namespace attndiff {

/// Stands past a query's visible rows. It is higher than any logit, so reading it shows.
inline constexpr float kUnseenLogit = 0x1p40F;

/// A query's row of logits, for top-k.
void given_logits(const SparseProblem& problem, const SparseQuery& query, std::span<float> logits);

/// A query's list of rows, for attention, with -1 for padding. It holds the newest visible row and,
/// if there is room, the oldest, with the others spread between them, in shuffled order.
void given_selection(const SparseProblem& problem, const SparseQuery& query,
                     std::span<int32_t> list);

}  // namespace attndiff
