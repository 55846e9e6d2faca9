// dump_oracle CASE: for each sequence of each of the case's problems, writes the bytes that an
// implementation would be given, and what the oracles say of them.
#include "cases/attention_backward/backward_case.hpp"
#include "cases/attention_backward/gradient_rows.hpp"
#include "cases/layouts/tensor_fill.hpp"
#include "oracles/attention_backward/gradient_oracle.hpp"
#include "oracles/softmax/telescope_oracle.hpp"
#include "tests/references/write_truth.hpp"

namespace attndiff {
namespace {

void write_tokens(const std::string& name, const Problem& problem, Role role, int64_t sequence) {
  const SequenceLengths lengths = problem.sequences[sequence];
  const bool is_query = goes_by_query(role);
  const Format format = format_of(problem.inputs, role);
  const int64_t heads = is_query ? problem.heads : problem.kv_heads;
  const int64_t tokens = is_query ? lengths.q : lengths.kv;
  const int64_t channels = channels_of(problem.inputs, role);
  const int64_t row_bytes = elements_in_row(format, channels) * bytes_of(format);
  const int64_t blocks = (channels + kBlockChannels - 1) / kBlockChannels;
  std::vector<uint8_t> bytes(heads * tokens * row_bytes);
  std::vector<float> scales(heads * tokens * blocks);
  const int64_t fp4_blocks = channels / fp4_block_channels(format);
  std::vector<uint8_t> fp4_scales(heads * tokens * fp4_blocks);
  FillJob job{.spec = problem.inputs,
              .role = role,
              .rows = {bytes.data(), arrange(format, {1, heads, tokens, channels}, Order::bhsd)}};
  if (is_scaled_byte(format)) {
    job.block_scales = {reinterpret_cast<uint8_t*>(scales.data()),
                        arrange(Format::fp32, {1, heads, tokens, blocks}, Order::bhsd)};
  }
  if (is_fp4(format)) {
    job.block_scales = {fp4_scales.data(),
                        arrange(Format::bytes, {1, heads, tokens, fp4_blocks}, Order::bhsd)};
  }
  with_element_type(problem.dtype, [&]<typename T>(T) {
    for (int64_t row = 0; row < heads * tokens; ++row)
      fill_row<T>(job, {0, 0, sequence, 0, tokens, lengths}, row / tokens, row % tokens);
  });
  write_array(name, {heads, tokens, row_bytes}, bytes);
  if (is_scaled_byte(format)) write_array(name + "_scale", {heads, tokens, blocks}, scales);
  if (is_fp4(format)) write_array(name + "_block_scales", {heads, tokens, fp4_blocks}, fp4_scales);
  if (format == Format::nvfp4)
    write_array<float>(name + "_scale", {}, {cache_scale(problem.inputs, {role, 0, 0, 0, {}}, 0)});
}

/// The whole batch's, as fp32 or as bytes, with 1 for each dimension that is broadcast.
void write_mask(const Problem& problem) {
  const TensorMask& mask = problem.inputs.tensor_mask;
  const auto extent = [&](MaskShape dimension, int64_t size) {
    return spans(mask.shape, dimension) ? size : 1;
  };
  const bool is_tree = mask.kind == TensorMask::Kind::tree;
  const auto [queries, keys] = problem.longest();
  const std::vector<int64_t> shape = {extent(MaskShape::bk, std::ssize(problem.sequences)),
                                      extent(MaskShape::hk, problem.heads),
                                      extent(MaskShape::qk, queries), is_tree ? queries : keys};
  const auto write_as = [&]<typename T>(T, Format format) {
    std::vector<T> values(shape[0] * shape[1] * shape[2] * shape[3]);
    const MaskJob job{problem.inputs, format,   values.data(), shape[0],
                      shape[1],       shape[2], shape[3]};
    for (int64_t row = 0; row < job.rows(); ++row) fill_mask_row(job, row, 0, 1);
    write_array("mask", shape, values);
  };
  if (is_tree || mask.kind == TensorMask::Kind::boolean) write_as(uint8_t{}, Format::boolean);
  if (mask.kind == TensorMask::Kind::additive) write_as(float{}, Format::fp32);
}

Truth closed_form(const Problem& problem, std::span<const RowId> rows) {
  Truth truth{problem.v_head_dim, std::vector<double>(rows.size() * problem.v_head_dim), {}};
  for (size_t i = 0; i < rows.size(); ++i) {
    truth.stats.push_back(telescope_oracle(
        problem, rows[i], std::span(truth.outputs).subspan(i * truth.channels, truth.channels)));
  }
  return truth;
}

void write_sequence(const Problem& problem, int64_t sequence) {
  write_array<double>("sequence", {}, {static_cast<double>(sequence)});
  write_tokens("q", problem, Role::q, sequence);
  write_tokens("k", problem, Role::k, sequence);
  write_tokens("v", problem, Role::v, sequence);
  write_mask(problem);
  if (!problem.sinks.empty()) write_array("sinks", {problem.heads}, problem.sinks);
  if (!problem.alibi_slopes.empty())
    write_array("alibi_slopes", {problem.heads}, problem.alibi_slopes);

  const std::vector<RowId> rows = rows_of_sequence(problem, sequence);
  const std::vector<int64_t> shape = {problem.heads, problem.sequences[sequence].q};
  write_truth("", shape, eigen_oracle(problem, rows));
  if (problem.has_closed_form()) write_truth("closed_form_", shape, closed_form(problem, rows));
}

/// Each of the gradients that has rows in the sequence, as [heads, positions, channels].
void write_gradients(const Problem& problem, int64_t sequence) {
  write_tokens("d_out", problem, Role::d_out, sequence);
  for (const GradientRows& gradient : gradients_of(problem)) {
    if (sequence >= gradient.sequences()) continue;
    const int64_t positions = gradient.positions_in(sequence);
    std::vector<RowId> rows;
    for (int64_t i = 0; i < gradient.heads * positions; ++i)
      rows.push_back({sequence, i / positions, i % positions, gradient.output});
    write_array(kind_of(gradient.output).name, {gradient.heads, positions, gradient.channels},
                gradient_oracle(problem, {}, rows, generated_inputs(problem)).values);
  }
}

}  // namespace
}  // namespace attndiff

int main(int argc, char** argv) {
  using namespace attndiff;
  if (argc != 2) return 2;
  const Case c = parse_case(argv[1]);
  if (const std::optional<CaseFault> fault = find_fault(c)) {
    std::cerr << fault->cause << '\n';
    return 2;
  }
  for (const Problem& problem : problems_of(c)) {
    for (int64_t sequence = 0; sequence < c.batch; ++sequence) write_sequence(problem, sequence);
  }
  for (int64_t sequence = 0; c.op == Operator::attention_backward && sequence < c.batch;
       ++sequence) {
    write_sequence(backward_problem(c), sequence);
    write_gradients(backward_problem(c), sequence);
  }
  return std::cout.flush() ? 0 : 1;
}
