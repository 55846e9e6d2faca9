// The backward control's kernel, for the faults of gradients that no wrapper can cause.
#pragma once

#include "kernels/backward/launch.hpp"
#include "kernels/faults/table.hpp"

namespace attndiff::faults {

struct SeededReview {
  __device__ backward::PairTerms operator()(const backward::Pair& pair) const {
    return FaultTable::altered(fault, step::GradientPair{pair, parameter}).terms;
  }

  int fault;
  int64_t parameter;
};

inline void run_faulty_backward(Strike& strike) {
  backward::GradientArgs args = backward::read_gradient_call(strike.call.get());
  args.row_dots.data = strike.scratch<float>(args.query_rows.total());
  if (strike.is_live())
    backward::launch_backward(args, SeededReview{strike.fault, strike.parameter}, strike.stream());
}

}  // namespace attndiff::faults
