#pragma once

#include "cases/problem.hpp"

namespace attndiff {

enum class NanRule { forbidden, allowed, required };

/// A NaN input must reach each row that reads it. A NaN key or value may also reach the rows from
/// which it is masked, since kernels mask by adding minus infinity and by multiplying by zero.
NanRule nan_rule(const Problem& problem, const RowId& row);

}  // namespace attndiff
