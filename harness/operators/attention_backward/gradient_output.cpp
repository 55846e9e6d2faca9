#include "harness/operators/attention_backward/gradient_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "cases/inputs/from_file.hpp"
#include "cases/text.hpp"

namespace attndiff {
namespace {

/// Elements of one gradient that have the same fault.
struct FaultyElements {
  int64_t count = 0;
  std::string first;

  void add(std::string_view name, const std::array<int64_t, 4>& at) {
    if (count++ == 0) first = fmt::format("{}[{}, {}, {}, {}]", name, at[0], at[1], at[2], at[3]);
  }
};

bool holds_poison(const uint8_t* element, int64_t bytes) {
  constexpr std::array kWords = {kPoison, kPoison};
  return std::memcmp(element, kWords.data(), bytes) == 0;
}

}  // namespace

GradientOutput::GradientOutput(Call& call, Bench& bench, const Problem& problem, Output output,
                               const TensorLayout& layout)
    : bench_(bench),
      problem_(&problem),
      layout_(layout),
      rows_(problem, output),
      tensor_(bench, output, layout) {
  if (output == Output::d_sinks) {
    call.add_view("d_sinks", layout.format, ATTNDIFF_OUT, std::array{rows_.heads},
                  std::array{layout.strides[1]}, tensor_.place());
  } else {
    tensor_.add_to(call);
  }
}

void GradientOutput::expect(const Problem& problem, const TokenMap& queries, const TokenMap& keys) {
  problem_ = &problem;
  rows_ = GradientRows(problem, rows_.output);
  as_output_ = rows_as_output(rows_);
  if (kind_of(rows_.output).may_sum_sequences) {
    // These go by position in the sequence, and not by slot.
    tokens_ = {layout_.shape[0], layout_.shape[2], 0, {}, {}};
    for (int64_t sequence = 0; sequence < rows_.sequences(); ++sequence)
      tokens_.place_among_filler({sequence, 0, sequence, 0, rows_.positions_in(sequence), {}});
  } else {
    tokens_ = goes_by_key(rows_.output) ? keys : queries;
  }
  tensor_.expect(as_output_, tokens_);
}

RowHashes GradientOutput::scan(OutputScan& found, UnusedElements* unused) const {
  RowHashes hashes = tensor_.scan(found);
  const bool has_padding = std::ranges::any_of(
      tokens_.runs, [](const TokenRun& run) { return run.sequence >= kFillerSequence; });
  if (found.unwritten.count == 0 && (unused == nullptr || !has_padding)) return hashes;
  UnusedElements ignored;
  settle(unused != nullptr ? *unused : ignored);
  return found.unwritten.count == 0 ? hashes : tensor_.scan(found);
}

void GradientOutput::settle(UnusedElements& unused) const {
  const std::string_view name = kind_of(rows_.output).name;
  const int64_t bytes = bytes_of(layout_.format);
  const size_t buffer = tensor_.place().buffer;
  std::vector<uint8_t> elements = bench_.arena.download(buffer);
  FaultyElements not_zero;
  FaultyElements untouched;
  bool has_zeroed = false;
  const auto settle_row = [&](const TokenRun& run, int64_t head, int64_t index) {
    const bool is_padding = run.sequence >= kFillerSequence;
    const RowId row{run.sequence, head, run.position + index, rows_.output};
    uint8_t* first = &elements[layout_.offset(run.outer, head, run.slot + index) * bytes];
    std::optional<bool> hidden;
    for (int64_t c = 0; c < rows_.channels; ++c) {
      const std::array at{run.outer, head, run.slot + index, c};
      if (!holds_poison(first + c * bytes, bytes)) {
        if (is_padding && stored_value(layout_.format, first, c) != 0) not_zero.add(name, at);
        continue;
      }
      if (!hidden || rows_.output == Output::d_mask)
        hidden = is_padding || is_hidden(*problem_, row, c);
      if (!*hidden) continue;
      untouched.add(name, at);
      std::fill_n(first + c * bytes, bytes, 0);
      has_zeroed = has_zeroed || !is_padding;
    }
  };
  for (const TokenRun& run : tokens_.runs) {
    for (int64_t head = 0; head < rows_.heads; ++head) {
      for (int64_t index = 0; index < run.count; ++index) settle_row(run, head, index);
    }
  }
  if (has_zeroed) bench_.arena.upload(buffer, elements.data());
  if (not_zero.count > 0 && unused.not_zero.empty()) {
    unused.not_zero = fmt::format("the gradient of the padding is not zero in {}, first in {}",
                                  counted(not_zero.count, "element"), not_zero.first);
  }
  if (untouched.count > 0 && unused.untouched.empty()) {
    unused.untouched = fmt::format(
        "it left {} of padding or of hidden keys or queries untouched, first {}; if its callers "
        "zero them, set `promises: {{zeroed: false}}` in the implementation's config",
        counted(untouched.count, "element"), untouched.first);
  }
}

}  // namespace attndiff
