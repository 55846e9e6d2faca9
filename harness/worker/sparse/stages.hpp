// The three stages, each on the plug-in. They throw RunFailure.
#pragma once

#include "harness/worker/sparse/stage_call.hpp"

namespace attndiff {

/// Leaves the whole logits tensor in `logits`, unless that is null.
PluginNotes run_indexer(const SparseRig& rig, std::vector<float>* logits);

/// `logits` and `lists` have a row for each token. It judges every list.
PluginNotes run_top_k(const SparseRig& rig, const std::vector<float>& logits,
                      std::vector<int32_t>& lists);

/// `lists` name visible rows, and -1.
PluginNotes run_sparse_attention(const SparseRig& rig, const std::vector<int32_t>& lists);

/// Each on inputs that the case gives it, in place of the output of the stage before.
PluginNotes run_indexer_alone(const SparseRig& rig);
PluginNotes run_top_k_alone(const SparseRig& rig);
PluginNotes run_sparse_attention_alone(const SparseRig& rig);

/// A token's part of a tensor that has a row for each.
template <typename Values>
auto row_of(Values& values, int64_t token, int64_t width) {
  return std::span(values).subspan(token * width, width);
}

}  // namespace attndiff
