#pragma once

#include "harness/worker/rig.hpp"

namespace attndiff {

/// For inputs_under(). Both are empty without dropout, and `other` is without reruns too.
struct DropoutMasks {
  std::vector<uint8_t> own;
  std::vector<uint8_t> other;  // of the call with other contents
};

/// Under dropout, first reads the masks from "attention" calls of the case's shapes, and checks
/// them. `run` then exercises the case's own call, and the reply gets the masks. Throws RunFailure.
void with_dropout_masks(const Job& job, const Problem& problem,
                        const std::function<void(const DropoutMasks&)>& run);

}  // namespace attndiff
