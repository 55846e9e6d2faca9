#pragma once

#include <span>
#include <vector>

#include "cases/case.hpp"

namespace attndiff {

/// Unless the case lists them, the middle sequence has the case's own lengths, so that neither end
/// of the batch can stand in for the longest. The others keep a hashed share of them, and so grow
/// with them in a bisection.
std::vector<SequenceLengths> sequence_lengths(const Case& c);

/// Of those that have a query, the one with the most keys.
int64_t longest_sequence(std::span<const SequenceLengths> sequences);

/// Lengths that fit the same tensors and scalars. Each sequence takes those of the next, and is a
/// third or a quarter shorter where the layout allows. If only some share a prefix, the others move
/// up to follow the first.
std::vector<SequenceLengths> other_lengths(const Case& c, std::vector<SequenceLengths> sequences);

}  // namespace attndiff
