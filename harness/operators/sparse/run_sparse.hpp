#pragma once

#include "harness/worker/check_info.hpp"
#include "harness/worker/rig.hpp"

namespace attndiff {

inline constexpr CheckInfo kIndexerCheck{"indexer"};
inline constexpr CheckInfo kTopKCheck{"top_k"};

// Each stage alone, on inputs that the case gives it.
void run_indexer_alone(const Job& job);
void run_top_k_alone(const Job& job);
void run_sparse_attention_alone(const Job& job);

/// Each stage gets the output of the one before. The oracle stands in for one that the plug-in does
/// not list, and the path says so. The chain ends at an output that the next stage cannot use.
void run_sparse_chain(const Job& job);

}  // namespace attndiff
