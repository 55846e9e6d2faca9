#pragma once

#include <cstdint>
#include <vector>

#include "cases/layouts/tensor_layout.hpp"
#include "cases/layouts/token_run.hpp"
#include "cases/problem.hpp"

namespace attndiff {

/// An int32 tensor that tells a kernel where the tokens are, under its name in plugin.h.
struct IndexTensor {
  const char* name;
  std::vector<int64_t> shape;
  std::vector<int32_t> values;
};

/// Which token, or what filler, each slot holds.
struct TokenMap {
  int64_t outer = 0;
  int64_t slots = 0;
  int64_t idle_outer = 0;  // leading pages that nothing refers to, and that no run covers
  /// Every other slot is in exactly one. They are short enough to be units of parallel work.
  std::vector<TokenRun> runs;
  std::vector<IndexTensor> indices;

  /// Places the run's tokens, and filler in the other slots at its outer index.
  void place_among_filler(const TokenRun& tokens);
  void place(const TokenRun& tokens);
};

/// With `room`, the tensors have the shapes of that problem, whose other contents this one is.
TokenMap map_queries(const Problem& problem, const Case& placement, const Problem* room = nullptr);
/// Each `shuffle` gives another order of the pages.
TokenMap map_keys(const Problem& problem, const Case& placement, const Problem* room = nullptr,
                  uint64_t shuffle = 0);

/// Q, K, V and the output as the case's placement axes arrange them.
struct MemoryLayout {
  TensorLayout q;
  TensorLayout k;
  TensorLayout v;
  TensorLayout out;
  bool is_v_with_k = false;  // in one buffer
};

MemoryLayout lay_out(const Problem& problem, const Case& placement, const TokenMap& queries,
                     const TokenMap& keys);

}  // namespace attndiff
