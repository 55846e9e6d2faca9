#pragma once

#include "cases/inputs/input_spec.hpp"

namespace attndiff {

/// One row of a mask tensor. It hides a quarter of the keys singly and a quarter in aligned runs of
/// 64, so that whole tiles are masked. An additive mask gives the others multiples of 1/4 in
/// [-2, 2), which are exact in every dtype.
class MaskRow {
 public:
  ATTNDIFF_HOST_DEVICE constexpr MaskRow(const InputSpec& spec, int64_t sequence, int64_t head,
                                         int64_t query)
      : additive_(spec.tensor_mask.kind == TensorMask::Kind::additive) {
    const int64_t dimensions = spec.tensor_mask.dimensions;
    if ((dimensions & TensorMask::kBySequence) == 0) sequence = 0;
    if ((dimensions & TensorMask::kByHead) == 0) head = 0;
    if ((dimensions & TensorMask::kByQuery) == 0) query = 0;
    key_ = hash_of(spec.seed, Stream::mask, sequence, head, query);
    all_hidden_ = spec.tensor_mask.hides_rows && (sequence + head + query) % 3 == 0;
  }

  ATTNDIFF_HOST_DEVICE constexpr bool hides(int64_t key) const {
    const bool in_hidden_run = hash_channel(~key_, static_cast<int32_t>(key / 64)) % 4 == 0;
    return all_hidden_ || in_hidden_run || bits(key) % 4 == 0;
  }

  /// What is added to the key's score.
  ATTNDIFF_HOST_DEVICE float bias(int64_t key) const {
    if (hides(key)) return float_of(0xFF800000U);
    return additive_ ? static_cast<float>(static_cast<int32_t>(bits(key) >> 28) - 8) * 0.25F : 0;
  }

 private:
  ATTNDIFF_HOST_DEVICE constexpr uint32_t bits(int64_t key) const {
    return hash_channel(key_, static_cast<int32_t>(key));
  }

  bool additive_;
  bool all_hidden_ = false;
  uint64_t key_ = 0;
};

}  // namespace attndiff
