#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct IndexerFirstRows {
  static constexpr Fault kFault{
      .name = "indexer-first-rows",
      .kind = "sparse: indexer stops early",
      .summary = "the indexer scores only the first rows",
      .operators = "indexer",
      .parameter = {"limit", "in rows", 1024, {1, kAnyCount}, {512, 2048}},
      .probe = {.axes = "index_heads=4 index_dim=32", .options = "limit=512"},
  };

  static void inflict(Strike& strike) {
    strike.run();
    const attndiff_tensor& written = *strike.call.tensor("logits");
    strike.launch(
        written.shape[0], written.shape[1],
        IndexerFirstRows{static_cast<float*>(written.data), written.strides[0],
                         table_of<int32_t>(*strike.call.tensor("row_lens")), strike.parameter});
  }

  __device__ void operator()(int64_t token, int64_t row) const {
    if (row >= limit && row < lengths.at(token)) logits[token * stride + row] = -INFINITY;
  }

  float* logits;
  int64_t stride;
  Table<int32_t> lengths;
  int64_t limit;
};

}  // namespace attndiff::faults
