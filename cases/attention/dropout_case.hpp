// A kernel draws its own dropout mask, so that is read from calls whose output is the mask itself.
#pragma once

#include "cases/problem.hpp"

namespace attndiff {

/// Why the case's mask cannot be read, if it has dropout and cannot.
std::optional<CaseFault> find_dropout_fault(const Case& c);

/// The problem with the same shapes and hidden keys, in which every other key of a row has the same
/// weight, so that none can underflow. Channel c of the output is kMaskProbeValue times what is
/// left of the weight of key `first_key + c`.
Problem mask_probe(Problem problem, int64_t first_key);

/// Over the most keys, it is still a normal number in fp16.
inline constexpr float kMaskProbeValue = 16;

}  // namespace attndiff
