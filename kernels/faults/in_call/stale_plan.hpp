#pragma once

#include <string>

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct StalePlan {
  static constexpr Fault kFault{
      .name = "stale-plan",
      .kind = "stale plan",
      .summary = "the strides of q, k and v are those of the first call with their shapes",
      .operators = "attention",
      .probe = {.axes = "kv_heads=2 k_order=bshd", .earlier = "k_order=bhsd"},
  };

  static void inflict(Strike& strike) {
    std::string shapes;
    for (const char* name : {"q", "k", "v"}) {
      for (int i = 0; i < 4; ++i)
        shapes.append(std::to_string(strike.call.tensor(name)->shape[i])) += ' ';
    }
    for (const char* name : {"q", "k", "v"}) {
      attndiff_tensor& tensor = *strike.call.tensor(name);
      copy_strides(strike.memory.first_seen.emplace(shapes + name, tensor).first->second, tensor);
    }
    strike.run();
  }
};

}  // namespace attndiff::faults
