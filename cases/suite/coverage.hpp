// Ways to run part of a product that is too large to run whole. A combination is one index into
// each dimension. Both choices depend on their arguments alone.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace attndiff {

using Combination = std::vector<int64_t>;
using IsAllowed = std::function<bool(const Combination&)>;

/// Allowed combinations in which each value of one dimension meets each value of every other. A
/// pair is left out if no allowed combination with it turns up in several hundred tries.
std::vector<Combination> pairwise_cover(const std::vector<int64_t>& sizes, uint64_t seed,
                                        const IsAllowed& is_allowed);

/// How many pairs that has to cover.
double pair_count(const std::vector<int64_t>& sizes);

/// `count` different allowed combinations, or as many as a long search finds. A larger count
/// extends the same sample.
std::vector<Combination> seeded_sample(const std::vector<int64_t>& sizes, int64_t count,
                                       uint64_t seed, const IsAllowed& is_allowed);

}  // namespace attndiff
