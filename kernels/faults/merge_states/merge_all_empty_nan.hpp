#pragma once

#include "kernels/faults/edits/output_rows.hpp"

namespace attndiff::faults {

struct MergeAllEmptyNan {
  static constexpr Fault kFault{
      .name = "merge-all-empty-nan",
      .kind = "merging states",
      .summary = "a row with only empty parts divides zero by zero",
      .operators = "merge_states",
      .probe = {.axes = "empty_parts=all"},
  };

  static void inflict(Strike& strike) {
    strike.run();
    const OutputRows out(*strike.call.tensor("out"));
    strike.launch(out.outers * out.heads, out.slots,
                  MergeAllEmptyNan{out, *strike.call.tensor("part_lses")});
  }

  __device__ void operator()(int64_t outer_and_head, int64_t query) const {
    const int64_t outer = outer_and_head / out.heads;
    const int64_t head = outer_and_head % out.heads;
    const float* first = static_cast<const float*>(lses.data) + outer * lses.strides[1] +
                         head * lses.strides[2] + query * lses.strides[3];
    for (int64_t part = 0; part < lses.shape[0]; ++part) {
      if (first[part * lses.strides[0]] != -INFINITY) return;
    }
    for (int64_t c = 0; c < out.channels; ++c)
      store_element(out.format, out.tensor.data, out.index(outer, head, query, c), NAN);
  }

  OutputRows out;
  attndiff_tensor lses;
};

}  // namespace attndiff::faults
