#pragma once

#include "cases/problem.hpp"

namespace attndiff {

/// As read_input(), for any token: that of a sequence, or filler.
void read_token(const Problem& problem, const Token& token, double* out);

}  // namespace attndiff
