#pragma once

#include "oracles/softmax/eigen_oracle.hpp"
#include "tests/references/named_arrays.hpp"

namespace attndiff {

/// One sequence's rows, head by head.
inline std::vector<RowId> rows_of_sequence(const Problem& problem, int64_t sequence) {
  std::vector<RowId> rows;
  for (int64_t head = 0; head < problem.heads; ++head) {
    for (int64_t query = 0; query < problem.sequences[sequence].q; ++query)
      rows.push_back({sequence, head, query});
  }
  return rows;
}

/// Writes PREFIXout and PREFIXlse. `shape` is that of the rows.
inline void write_truth(const std::string& prefix, std::vector<int64_t> shape, const Truth& truth) {
  std::vector<double> log_sum_exps;
  for (const RowStats& stats : truth.stats) log_sum_exps.push_back(stats.log_sum_exp);
  write_array(prefix + "lse", shape, log_sum_exps);
  shape.push_back(truth.channels);
  write_array(prefix + "out", shape, truth.outputs);
}

}  // namespace attndiff
