#pragma once

#include "harness/worker/bench.hpp"
#include "oracles/softmax/eigen_oracle.hpp"

namespace attndiff {

/// The true output and log-sum-exp, as a backward kernel is given them. Their rows are numbered as
/// those of dq.
struct RoundedForward {
  std::vector<uint8_t> out;  // in the dtype
  std::vector<float> lse;
};

RoundedForward rounded_forward(Bench& bench, const Problem& problem, const InputSource& source);

}  // namespace attndiff
