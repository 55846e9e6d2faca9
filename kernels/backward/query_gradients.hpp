// The arithmetic of the backward pass for one query and one key.
#pragma once

#include "kernels/backward/gradient_args.hpp"
#include "kernels/builtin/score_modifier.hpp"

namespace attndiff::backward {

/// What one pair adds to each gradient. All are zero for a hidden key, whatever it holds.
struct PairTerms {
  /// The factor of k in dq, of q in dk, or of d_out in dv.
  ATTNDIFF_HOST_DEVICE float factor_in(Gradient gradient) const {
    return gradient == Gradient::dv ? weight : d_dot;
  }

  float weight;   // of the value, in the output
  float d_score;  // which is also the gradient of the mask's entry
  float d_dot;    // of dot(q, k)
};

/// One query, which must exist.
class QueryGradients {
 public:
  __device__ QueryGradients(const GradientArgs& args, int64_t sequence, int64_t head, int64_t token,
                            Tokens queries, Tokens keys)
      : args_(args.forward),
        modify_(args_, sequence, head, token, queries.length, keys.length),
        lse_(*args_.lse.row<float>(queries.outer, head, queries.first_slot + token)),
        row_dot_(*args.row_dots.row<float>(queries.outer, head, queries.first_slot + token)),
        stream_(args_.dropout.is_on() ? args_.dropout.stream_of(sequence, head, token) : 0) {}

  __device__ KeyRange seen() const { return modify_.seen(); }

  /// `dot` is dot(q, k), and `d_weight` is dot(d_out, v).
  __device__ __forceinline__ PairTerms with_key(int64_t key, float dot, float d_weight) const {
    const float score = modify_(dot, key);
    if (score == -INFINITY) return {0, 0, 0};
    const float softmax = expf(score - lse_);
    const float kept = args_.dropout.is_on() ? args_.dropout.factor(stream_, key) : 1;
    const float d_score = softmax * (kept * d_weight - row_dot_);
    return {kept * softmax, d_score, d_score * slope_of_score(dot)};
  }

 private:
  /// The cap's slope is 1 - tanh^2, which in that form cancels to nothing where the cap is reached.
  __device__ float slope_of_score(float dot) const {
    if (args_.softcap == 0) return args_.scale;
    const float decay = expf(-2 * fabsf(dot * args_.scale / args_.softcap));
    return args_.scale * 4 * decay / ((1 + decay) * (1 + decay));
  }

  const AttentionArgs& args_;
  ScoreModifier modify_;
  float lse_, row_dot_;
  uint64_t stream_;  // of dropout
};

/// The terms of one pair, straight from memory.
__device__ inline PairTerms terms_of_pair(const GradientArgs& args, int64_t sequence, int64_t head,
                                          int64_t token, int64_t key) {
  const Tokens queries = args.forward.q_layout.of(sequence);
  const Tokens keys = args.forward.kv_layout.of(sequence);
  if (token >= queries.length) return {0, 0, 0};
  const QueryGradients query(args, sequence, head, token, queries, keys);
  if (key < query.seen().begin || key >= query.seen().end) return {0, 0, 0};
  const auto dot = [&](const FloatRows& by_query, const FloatRows& by_key) {
    return dot_rows(by_query, by_query.offset(queries.outer, head, queries.first_slot + token),
                    by_key,
                    by_key.offset(keys.outer, head / args.forward.group, keys.first_slot + key));
  };
  return query.with_key(key, dot(args.q, args.k), dot(args.d_out, args.v));
}

}  // namespace attndiff::backward
