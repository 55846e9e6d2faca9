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

/// Roughly the multiply-adds of running the case on the host, for --quick.
double sparse_cost(const Case& c);

}  // namespace attndiff
