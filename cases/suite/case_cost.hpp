#pragma once

#include "cases/case.hpp"

namespace attndiff {

/// In multiply-adds of a HIP kernel run on the host. It depends on the case alone.
double estimated_cost(const Case& c);

/// The time on a GPU of a case of that cost, in multiply-adds of a kernel there.
double estimated_gpu_cost(double cost);

}  // namespace attndiff
