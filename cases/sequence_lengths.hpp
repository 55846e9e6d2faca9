#pragma once

#include <vector>

#include "cases/case.hpp"

namespace attndiff {

/// The middle sequence has the case's own lengths, so that neither end of the batch can stand in
/// for the longest. The others keep a hashed share of them, and so grow with them in a bisection.
std::vector<SequenceLengths> sequence_lengths(const Case& c);

}  // namespace attndiff
