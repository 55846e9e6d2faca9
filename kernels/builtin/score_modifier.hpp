#pragma once

#include <math.h>  // NOLINT(modernize-deprecated-headers): device code calls tanhf

#include "kernels/builtin/attention_args.hpp"
#include "kernels/builtin/element.hpp"

namespace attndiff {

/// Whether a key that the positional mask shows just has its dot product scaled.
ATTNDIFF_HOST_DEVICE inline bool has_plain_scores(const AttentionArgs& args) {
  return args.softcap == 0 && args.alibi_slopes.data == nullptr && args.mask_tensor.data == nullptr;
}

/// Turns one row's dot products into scores. The row must exist; any key may be asked for.
class ScoreModifier {
 public:
  ATTNDIFF_HOST_DEVICE ScoreModifier(const AttentionArgs& args, int64_t sequence, int64_t head,
                                     int64_t token, int64_t q_len, int64_t kv_len)
      : args_(args),
        position_(args.mask.position(token, q_len, kv_len)),
        seen_(args.mask.keys_seen(position_, position_, kv_len)),
        mask_row_(args.mask_tensor.offset(sequence, head, token)),
        first_masked_(args.mask_is_tree ? kv_len - q_len : 0),
        slope_(args.alibi_slopes.data != nullptr ? args.alibi_slopes.at(head) : 0) {}

  /// The keys that the row's position lets it see.
  ATTNDIFF_HOST_DEVICE KeyRange seen() const { return seen_; }

  /// -inf for a hidden key, even if `dot` is NaN. The build forbids contraction, so a score is
  /// rounded before the maximum is subtracted from it, and equal scores get weights of exactly 1.
  ATTNDIFF_HOST_DEVICE float operator()(float dot, int64_t key) const {
    if (key < seen_.begin || key >= seen_.end) return -INFINITY;
    float score = dot * args_.scale;
    if (args_.softcap != 0) score = args_.softcap * tanhf(score / args_.softcap);
    if (slope_ != 0) score -= slope_ * fabsf(static_cast<float>(position_ - key));
    if (args_.mask_tensor.data == nullptr || key < first_masked_) return score;
    const float bias = mask_entry(key - first_masked_);
    return bias == -INFINITY ? bias : score + bias;
  }

 private:
  ATTNDIFF_HOST_DEVICE float mask_entry(int64_t key) const {
    const void* data = args_.mask_tensor.data;
    const int64_t index = mask_row_ + key * args_.mask_tensor.channel_stride;
    if (args_.mask_format != Format::boolean) return load_element(args_.mask_format, data, index);
    return static_cast<const uint8_t*>(data)[index] != 0 ? 0 : -INFINITY;
  }

  const AttentionArgs& args_;
  int64_t position_;
  KeyRange seen_;
  int64_t mask_row_;
  int64_t first_masked_;
  float slope_;
};

}  // namespace attndiff
