#include "oracles/softmax/telescope_oracle.hpp"

#include "oracles/softmax/telescope_row.hpp"

namespace attndiff {

RowStats telescope_oracle(const Problem& problem, const RowId& row, std::span<double> output) {
  TelescopeRow truth(problem, row);
  double squares = 0;
  for (int32_t c = 0; c < problem.inputs.v_head_dim; ++c) {
    output[c] = truth[c];
    squares += output[c] * output[c];
  }
  truth.stats.output_norm = std::sqrt(squares);
  return truth.stats;
}

}  // namespace attndiff
