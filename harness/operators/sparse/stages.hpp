// The three stages, each exercised on the plug-in. They throw RunFailure.
#pragma once

#include "harness/operators/sparse/stage_rig.hpp"

namespace attndiff {

/// It leaves the whole logits tensor in `logits`, unless that is null.
PluginNotes run_indexer(const SparseJob& job, std::string_view stage, std::vector<float>* logits);

/// `logits` and `lists` have a row for each token. It judges every list.
PluginNotes run_top_k(const SparseJob& job, std::string_view stage,
                      const std::vector<float>& logits, std::vector<int32_t>& lists);

/// `lists` name visible rows, and -1.
PluginNotes run_selected_attention(const SparseJob& job, std::string_view stage,
                                   const std::vector<int32_t>& lists);

/// What a stage gets in place of the output of the one before it.
std::vector<float> given_logits(const SparseProblem& problem);
std::vector<int32_t> given_lists(const SparseProblem& problem);

}  // namespace attndiff
