// Copies of an input, which the wrapped plug-in gets in its place.
#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct CopyBytes {
  __device__ void operator()(int64_t /*row*/, int64_t byte) const { to[byte] = from[byte]; }

  const uint8_t* from;
  uint8_t* to;
};

/// Points the tensor at `copy`, which gets its bytes.
inline void move_to(Strike& strike, attndiff_tensor& tensor, void* copy) {
  strike.launch(1, extent_bytes(tensor),
                CopyBytes{static_cast<const uint8_t*>(tensor.data), static_cast<uint8_t*>(copy)});
  tensor.data = copy;
}

inline void move_to_scratch(Strike& strike, attndiff_tensor& tensor) {
  move_to(strike, tensor, strike.scratch<uint8_t>(extent_bytes(tensor)));
}

/// The copy is made by a plan's first call. That warms up for a capture, and so is not in the
/// graph.
inline void keep_from_first_call(Strike& strike, attndiff_tensor* tensor) {
  if (tensor == nullptr) return;
  Plan& plan = strike.plan;
  if (strike.phase == Phase::prepare)
    plan.kept = allocate_on_device(static_cast<size_t>(extent_bytes(*tensor)));
  if (!strike.is_live()) return;
  if (!plan.is_kept_filled) move_to(strike, *tensor, plan.kept.get());
  plan.is_kept_filled = true;
  tensor->data = plan.kept.get();
}

}  // namespace attndiff::faults
