#pragma once

#include "kernels/faults/faulty_kernel/gradient_step.hpp"

namespace attndiff::faults {

struct SinkLeftOutOfWeights {
  static constexpr Fault kFault{
      .name = "sink-left-out-of-weights",
      .kind = "gradients: sink misapplied",
      .summary = "the backward pass normalises its weights without the sink",
      .operators = "attention_backward",
      .probe = prefill_probe("heads=1 q_len=$prefill sinks=true"),
  };

  /// As in NVIDIA/cudnn-frontend 421.
  ATTNDIFF_HOST_DEVICE static void at(step::GradientPair& pair) {
    const AttentionArgs& forward = pair.args.forward;
    if (forward.sinks.data == nullptr || pair.terms.weight == 0) return;
    pair.count(-1 / expm1f(forward.sinks.at(pair.head) - pair.of_query(forward.lse, pair.token)));
  }
};

}  // namespace attndiff::faults
