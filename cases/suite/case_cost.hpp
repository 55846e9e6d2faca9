#pragma once

#include "cases/case.hpp"

namespace attndiff {

/// In multiply-adds of a HIP kernel run on the host. It depends on the case alone.
double estimated_cost(const Case& c);

}  // namespace attndiff
