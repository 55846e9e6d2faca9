#pragma once

#include <vector>

#include "cases/case.hpp"

namespace attndiff {

/// The middle sequence has the case's own lengths, so that neither end of the batch can stand in
/// for the longest. The others keep a hashed share of them, and so grow with them in a bisection.
std::vector<SequenceLengths> sequence_lengths(const Case& c);

/// Lengths that fit the same tensors and scalars. Each sequence takes those of the next, and is a
/// third shorter where the layout allows. If only some share a prefix, the others move up to follow
/// the first.
std::vector<SequenceLengths> other_lengths(const Case& c, std::vector<SequenceLengths> sequences);

}  // namespace attndiff
