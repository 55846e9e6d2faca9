#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct PagedSinksIgnored {
  static constexpr Fault kFault{
      .name = "paged-sinks-ignored",
      .kind = "option ignored",
      .summary = "sinks are ignored where the cache is paged",
      .operators = "attention cached_attention",
      .probe = {.axes = "sinks=true layout=paged"},
  };

  static void inflict(Strike& strike) {
    if (strike.call.tensor("page_table") != nullptr) strike.call.remove("sinks");
    strike.run();
  }
};

}  // namespace attndiff::faults
