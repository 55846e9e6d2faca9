#pragma once

#include "cases/layouts/memory_layout.hpp"
#include "harness/operators/attention_backward/rounded_forward.hpp"

namespace attndiff {

/// The inputs `out` and `lse` of a backward call, in the bench's arena.
class ForwardResults {
 public:
  ForwardResults(Call& call, Bench& bench, const TensorLayout& layout);

  /// Places the problem's rows, and gives the padding plausible values, or else NaN.
  void fill(const Problem& problem, const RoundedForward& forward, const TokenMap& queries,
            Alteration::Filler filler) const;

 private:
  const Bench& bench_;
  TensorLayout layout_;
  TensorLayout lse_layout_;
  size_t out_buffer_;
  size_t lse_buffer_;
};

}  // namespace attndiff
