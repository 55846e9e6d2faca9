// What the kernels that sum over keys and over rows share.
#pragma once

#include "oracles/gpu/attention_backward/panel.hpp"
#include "oracles/gpu/attention_backward/slab_run.hpp"

namespace attndiff {

/// Where registers allow, the next pairs are on their way while these are multiplied.
inline constexpr bool kLoadsAhead = fp64::kHasMatrixInstructions;

/// How many steps early the cache is asked for pairs.
inline constexpr int kPrefetchedSteps = 2;

/// One query and one key: in fp64 for the gradients, and in fp32 for their budgets.
struct TruePair {
  double weight;
  double d_weight;
  double cap_slope;

  __device__ __forceinline__ double d_score(const RowFactors& row) const {
    return weight * (d_weight - row.delta) * cap_slope;
  }

  __device__ __forceinline__ PairTermsOf<float> rough(const GradientRule& rule,
                                                      const RowFactors& row,
                                                      float value_norm) const {
    return rule.pair_terms(
        row.rough, PairOf<float>{fp32::narrowed(weight), static_cast<float>(d_weight), value_norm,
                                 static_cast<float>(cap_slope)});
  }
};

/// Blocks that differ only in their slab see the same pairs, and take turns at the budgets' sums.
class BudgetTurns {
 public:
  __device__ BudgetTurns(int slab, int slabs) : wait_(slab), slabs_(slabs) {}

  __device__ __forceinline__ bool is_ours() {
    const bool ours = wait_ == 0;
    wait_ = (ours ? slabs_ : wait_) - 1;
    return ours;
  }

 private:
  int wait_;
  int slabs_;
};

}  // namespace attndiff
