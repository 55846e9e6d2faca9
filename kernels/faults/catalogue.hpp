// The table of faults for the driver, which needs none of their code.
#pragma once

#include <span>

#include "kernels/faults/fault.hpp"

namespace attndiff::faults {

std::span<const Fault> catalogue();

}  // namespace attndiff::faults
