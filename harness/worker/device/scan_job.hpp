#pragma once

#include "cases/layouts/tensor_layout.hpp"
#include "cases/layouts/token_run.hpp"
#include "oracles/budget.hpp"
#include "oracles/problem_view.hpp"

namespace attndiff {

/// A run of real queries.
struct NumberedRun {
  TokenRun run;
  int64_t tokens_before;
};

/// Where a call's output lies. Rows are numbered by sequence, then query, then head.
struct ScanJob {
  ProblemView problem;
  std::span<const NumberedRun> runs;  // in logical order
  TensorLayout layout;
  int64_t rows = 0;
  /// The device's.
  const uint8_t* out = nullptr;
  const float* lse = nullptr;
  /// Whether to judge every row against the closed form.
  bool screens = false;
  Method method{};

  constexpr int64_t lse_index(int64_t outer, int64_t head, int64_t slot) const {
    return (outer * layout.shape[1] + head) * layout.shape[2] + slot;
  }
};

}  // namespace attndiff
