#include "cases/attention_backward/gradient_rows.hpp"

#include <algorithm>

#include "cases/inputs/tensor_mask.hpp"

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
    if (goes_by_key(output)) heads = problem.kv_heads;
    if (output == Output::dv) channels = problem.v_head_dim;
    for (const SequenceLengths& lengths : problem.sequences)
      add_sequence(goes_by_key(output) ? lengths.kv : lengths.q);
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

std::vector<int64_t> packed_offsets(std::span<const GradientRows> gradients) {
  std::vector<int64_t> offsets = {0};
  for (const GradientRows& gradient : gradients)
    offsets.push_back(offsets.back() + (gradient.count() * gradient.row_bytes() + 3) / 4 * 4);
  return offsets;
}

Problem rows_as_output(const GradientRows& gradient, uint64_t seed) {
  Problem rows;
  for (int64_t sequence = 0; sequence < gradient.sequences(); ++sequence)
    rows.sequences.push_back({gradient.positions_in(sequence), gradient.positions_in(sequence)});
  rows.heads = rows.kv_heads = gradient.heads;
  rows.head_dim = rows.v_head_dim = gradient.channels;
  rows.dtype = gradient.format;
  rows.inputs.v_head_dim = static_cast<int32_t>(gradient.channels);
  rows.inputs.seed = seed;
  return rows;
}

std::vector<QueryRun> queries_summed_in(const Problem& problem, const RowId& row) {
  const auto only = [](int64_t index) { return KeyRange{index, index + 1}; };
  KeyRange sequences = only(row.sequence);
  KeyRange heads = only(row.head);
  KeyRange queries = only(row.query);
  const KeyRange all_sequences{0, std::ssize(problem.sequences)};
  const KeyRange all_queries{0, std::numeric_limits<int64_t>::max()};
  if (goes_by_key(row.output)) {
    heads = {row.head * problem.group(), (row.head + 1) * problem.group()};
    queries = queries_seeing(problem, row.sequence, only(row.query));
  } else if (row.output == Output::d_sinks) {
    sequences = all_sequences;
    queries = all_queries;
  } else if (row.output == Output::d_mask) {
    const MaskShape shape = problem.inputs.tensor_mask.shape;
    if (!spans(shape, MaskShape::bk)) sequences = all_sequences;
    if (!spans(shape, MaskShape::hk)) heads = {0, problem.heads};
    if (!spans(shape, MaskShape::qk)) queries = all_queries;
  }
  std::vector<QueryRun> runs;
  for (int64_t sequence = sequences.first; sequence < sequences.end; ++sequence) {
    const KeyRange real{queries.first, std::min(queries.end, problem.sequences[sequence].q)};
    for (int64_t head = heads.first; head < heads.end && real.count() > 0; ++head)
      runs.push_back({sequence, head, real});
  }
  return runs;
}

bool is_hidden(const Problem& problem, const RowId& row, int64_t channel) {
  if (row.output == Output::d_sinks) return false;
  const int64_t key = row.output == Output::d_mask ? channel : row.query;
  const auto sees_any = [&](const RowId& query) {
    KeyRange keys = problem.keys_of(query);
    if (row.output != Output::dq) keys = {std::max(keys.first, key), std::min(keys.end, key + 1)};
    if (!problem.has_tensor_mask()) return keys.count() > 0;
    const MaskRow mask = mask_row_of(problem, query);
    while (keys.count() > 0 && std::isinf(mask.bias(keys.first))) ++keys.first;
    return keys.count() > 0;
  };
  for (const auto& [sequence, head, queries] : queries_summed_in(problem, row)) {
    for (int64_t query = queries.first; query < queries.end; ++query) {
      if (sees_any({sequence, head, query})) return false;
    }
  }
  return true;
}

}  // namespace attndiff
