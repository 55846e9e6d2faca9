#pragma once

#include <optional>
#include <vector>

#include "cases/axis.hpp"

namespace attndiff {

/// The axis table's rows for SparseAxes.
std::vector<Axis> sparse_axis_rows();

/// Puts the axes that this stage does not read back to their defaults.
void normalise_sparse(Case& c);

std::optional<CaseFault> find_sparse_fault(const Case& c);

/// How many rows of the cache that many tokens make. Nothing unless the case compresses its rows
/// and the axis is kv_len.
std::optional<int64_t> compressed_rows(const Case& c, const Axis& axis, int64_t tokens);

/// Roughly the multiply-adds of running the case on the host, for --quick.
double sparse_cost(const Case& c);

}  // namespace attndiff
