#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct LostKey {
  static constexpr Fault kFault{
      .name = "lost-key",
      .kind = "small losses",
      .summary = "the last row loses the oldest key that it should see",
      .operators = "attention",
  };

  /// A row that saw one key gets a window of 0, which by the operator's definition hides that key.
  static void inflict(Strike& strike) {
    EditedCall& call = strike.call;
    // With either, the edge of a window cannot be put on the key that the last row sees first.
    if (call.integer("top_left") != 0 || call.tensor("mask") != nullptr)
      throw StatusError(ATTNDIFF_UNSUPPORTED,
                        "lost-key cannot spoil a call with top_left or a mask");
    const int64_t kv_len = call.integer("max_kv_len", call.tensor("k")->shape[2]);
    const int64_t chunk = call.integer("chunk");
    const int64_t in_chunk = chunk > 0 ? (kv_len - 1) % chunk + 1 : kv_len;
    const int64_t seen = std::min(in_chunk, call.integer("window", kv_len));
    if (seen > 0) call.set_integer("window", seen - 1);
    strike.run();
  }
};

}  // namespace attndiff::faults
