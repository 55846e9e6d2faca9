// Wrong lengths of K.
#pragma once

#include "kernels/faults/edits/copies.hpp"
#include "kernels/faults/edits/indices.hpp"

namespace attndiff::faults {

template <typename Entry>
void edit_lengths(Strike& strike, Entry entry) {
  // After left padding, more keys would reach past the tensor.
  if (strike.call.tensor("kv_starts") == nullptr) edit_indices(strike, "kv_lens", entry);
}

struct OneLength {
  __device__ int64_t operator()(const Indices& /*from*/, int64_t /*row*/,
                                int64_t /*column*/) const {
    return length;
  }

  int64_t length;
};

inline void ignore_lengths(Strike& strike) {
  edit_lengths(strike, OneLength{strike.call.integer("max_kv_len")});
}

inline void keep_lengths(Strike& strike) {
  attndiff_tensor* lengths = strike.call.tensor("kv_lens");
  keep_from_first_call(strike, lengths != nullptr ? lengths : strike.call.tensor("cu_seqlens_kv"));
}

}  // namespace attndiff::faults
