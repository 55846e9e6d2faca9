#pragma once

#include "kernels/faults/fault.hpp"

namespace attndiff::faults {

struct None {
  static constexpr Fault kFault{
      .name = "none",
      .kind = "control",
      .summary = "the faulty kernel with no fault, which must pass",
      .operators = "attention",
      .in_faulty_kernel = true,
  };
};

}  // namespace attndiff::faults
