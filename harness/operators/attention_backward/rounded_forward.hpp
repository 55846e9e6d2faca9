#pragma once

#include "harness/worker/bench.hpp"
#include "oracles/softmax/eigen_oracle.hpp"

namespace attndiff {

/// The true output and log-sum-exp, as a backward kernel is given them. Their rows are numbered as
/// those of dq.
struct RoundedForward {
  explicit RoundedForward(const Problem& problem)
      : out(problem.row_count() * problem.v_head_dim * bytes_of(problem.dtype)),
        lse(problem.row_count()) {}

  std::vector<uint8_t> out;  // in the dtype
  std::vector<float> lse;
};

RoundedForward rounded_forward(Bench& bench, const Problem& problem, const InputSource& source);

}  // namespace attndiff
