#include "cases/attention_backward/gradient_rows.hpp"

#include <algorithm>

namespace attndiff {

GradientRows::GradientRows(const Problem& problem, Output gradient)
    : output(gradient), format(problem.dtype), heads(problem.heads), channels(problem.head_dim) {
  const auto add_sequence = [&](int64_t positions) {
    positions_before.push_back(positions_before.back() + positions);
  };
  if (output == Output::d_sinks) {
    format = Format::fp32;
    channels = 1;
    add_sequence(1);
  } else if (output == Output::d_mask) {
    const TensorMask& mask = problem.inputs.tensor_mask;
    format = mask.format;
    channels = problem.longest().kv;
    if (!spans(mask.shape, MaskShape::hk)) heads = 1;
    for (const SequenceLengths& lengths :
         spans(mask.shape, MaskShape::bk) ? problem.sequences : std::vector{problem.longest()})
      add_sequence(spans(mask.shape, MaskShape::qk) ? lengths.q : std::min<int64_t>(lengths.q, 1));
  } else {
    if (output != Output::dq) heads = problem.kv_heads;
    if (output == Output::dv) channels = problem.v_head_dim;
    for (const SequenceLengths& lengths : problem.sequences)
      add_sequence(output == Output::dq ? lengths.q : lengths.kv);
  }
}

RowId GradientRows::row_at(int64_t number) const {
  const int64_t sequence =
      std::ranges::upper_bound(positions_before, number / heads) - positions_before.begin() - 1;
  const int64_t within = number - positions_before[sequence] * heads;
  return {sequence, within / positions_in(sequence), within % positions_in(sequence), output};
}

std::vector<GradientRows> gradients_of(const Problem& problem) {
  std::vector<GradientRows> gradients;
  for (const Output output : {Output::dq, Output::dk, Output::dv})
    gradients.emplace_back(problem, output);
  if (problem.d_sinks) gradients.emplace_back(problem, Output::d_sinks);
  if (problem.d_mask) gradients.emplace_back(problem, Output::d_mask);
  return gradients;
}

}  // namespace attndiff
