// read_input(), with the same bits, vectorised for each instruction set. With few rows, generating
// the keys is most of the oracle's work.
#pragma once

#include "cases/problem.hpp"

namespace attndiff {

using ReadToken = void(const Problem& problem, const Token& token, double* out);

ReadToken read_token_baseline;
ReadToken read_token_avx2;
ReadToken read_token_avx512;

}  // namespace attndiff
