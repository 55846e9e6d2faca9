#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "cases/case.hpp"
#include "cases/problem.hpp"
#include "cases/token_run.hpp"

namespace attndiff {

/// [sequence or page, head, slot, channel], with strides in elements.
struct TensorLayout {
  std::array<int64_t, 4> shape{};
  std::array<int64_t, 4> strides{};
  /// Every slot is in exactly one. They are short enough to be units of parallel work.
  std::vector<TokenRun> runs;

  int64_t elements() const { return shape[0] * shape[1] * shape[2] * shape[3]; }
};

/// An int32 tensor that tells a kernel where the tokens are, under its name in plugin.h.
struct IndexTensor {
  const char* name;
  std::vector<int64_t> shape;
  std::vector<int32_t> values;
};

struct MemoryLayout {
  TensorLayout queries;  // Q and the output
  TensorLayout keys;     // K and V
  std::vector<IndexTensor> indices;
};

/// Places a problem's tokens as the case's placement axes say.
MemoryLayout lay_out(const Problem& problem, const Case& placement);

}  // namespace attndiff
