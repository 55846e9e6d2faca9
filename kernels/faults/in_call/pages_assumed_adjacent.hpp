#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct PagesAssumedAdjacent {
  static constexpr Fault kFault{
      .name = "pages-assumed-adjacent",
      .kind = "engines' forms",
      .summary = "a page's stride is taken from its shape",
      .operators = "attention cache_write",
      .probe = {.axes = "layout=paged kv_pool=by-page"},
  };

  static void inflict(Strike& strike) {
    const bool is_paged = strike.call.tensor("page_table") != nullptr ||
                          strike.call.tensor("slot_mapping") != nullptr;
    for (attndiff_tensor* cache : {strike.call.tensor("k"), strike.call.tensor("v")}) {
      if (!is_paged || cache->rank != 4) continue;
      cache->strides[0] =
          std::max(cache->shape[1] * cache->strides[1], cache->shape[2] * cache->strides[2]);
    }
    strike.run();
  }
};

}  // namespace attndiff::faults
