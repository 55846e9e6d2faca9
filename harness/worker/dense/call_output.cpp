#include "harness/worker/dense/call_output.hpp"

#include <algorithm>

#include "harness/worker/dense/row_gaps.hpp"
#include "numeric/hash.hpp"
#include "oracles/nan_rule.hpp"
#include "oracles/telescope_oracle.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {
namespace {

/// Fixed, so that sums come out the same with any number of threads.
constexpr int64_t kMostTasks = 256;
constexpr int64_t kLeastValuesInTask = 1 << 15;
constexpr uint32_t kFloatPoison = kPoison * 0x10001U;

uint32_t raw_bits(float value) {
  return bits_of(value);
}

template <typename T>
uint32_t raw_bits(T value) {
  return value.bits;
}

std::pair<int64_t, int64_t> logical_start(const TokenRun& run) {
  return {run.sequence, run.position};
}

struct RowContent {
  uint64_t hash = 0;
  int32_t poisoned = 0;
  int32_t not_finite = 0;
};

template <typename T>
RowContent read_row(const T* elements, int32_t channels, uint64_t key, float* values) {
  constexpr uint32_t kPoisonBits = sizeof(T) == sizeof kPoison ? kPoison : kFloatPoison;
  RowContent content;
  for (int32_t c = 0; c < channels; ++c) {
    const uint32_t bits = raw_bits(elements[c]);
    content.hash += hash_channel(key ^ (uint64_t{bits} << 32), c);
    values[c] = to_float(elements[c]);
    content.poisoned += bits == kPoisonBits ? 1 : 0;
    content.not_finite += (bits_of(values[c]) & 0x7F800000U) == 0x7F800000U ? 1 : 0;
  }
  return content;
}

}  // namespace

CallOutput::CallOutput(Call& call, Arena& arena, const Problem& problem, const TensorLayout& layout,
                       const TokenMap& queries, bool with_lse)
    : arena_(arena),
      problem_(problem),
      layout_(layout),
      out_buffer_(arena.add(
          {"out", static_cast<uint64_t>(layout.buffer_elements * bytes_of(layout.format)), true})) {
  call.add_view("out", layout.format, ATTNDIFF_OUT, layout.shape, layout.strides,
                {&arena, out_buffer_, layout.start * bytes_of(layout.format)});
  if (with_lse)
    lse_buffer_ =
        call.add_output("lse", Format::fp32, {layout.shape[0], layout.shape[1], layout.shape[2]});
  std::ranges::copy_if(queries.runs, std::back_inserter(runs_),
                       [](const TokenRun& run) { return run.sequence < kFillerSequence; });
  std::ranges::sort(runs_, {}, logical_start);
}

RowHashes CallOutput::report(const RunRequest& request, const Method& method, RunReply& reply) {
  fetch();
  RowHashes rows(problem_);
  const bool screen = problem_.has_closed_form();
  reply.scan = scan(screen ? &method : nullptr, rows);
  for (const RowId& row : request.rows) append_row(row, reply.values);
  if (screen) append_row(reply.scan.screened.worst_row, reply.values);
  if (!gaps_intact()) reply.guard_damage = "it wrote between or before the rows of out";
  return rows;
}

RowHashes CallOutput::hashes() {
  fetch();
  RowHashes rows(problem_);
  scan(nullptr, rows);
  return rows;
}

void CallOutput::fetch() {
  out_ = arena_.on_host(out_buffer_, out_copy_);
  if (lse_buffer_) lse_ = reinterpret_cast<const float*>(arena_.on_host(*lse_buffer_, lse_copy_));
}

float CallOutput::lse_at(int64_t outer, int64_t head, int64_t slot) const {
  return lse_[(outer * layout_.shape[1] + head) * layout_.shape[2] + slot];
}

template <typename T>
void CallOutput::scan_run(const TokenRun& run, int64_t head, const Method* screen_as,
                          OutputScan& scan, RowHashes& hashes) const {
  const int32_t channels = problem_.inputs.v_head_dim;
  std::vector<float> actual(channels + (lse_ != nullptr ? 1 : 0));
  std::vector<double> truth(channels);
  for (int64_t token = 0; token < run.count; ++token) {
    const RowId row{run.sequence, head, run.position + token};
    const uint64_t key = hash_of(0, row.sequence, row.head, row.query);
    const T* elements =
        reinterpret_cast<const T*>(out_) + layout_.offset(run.outer, head, run.slot + token);
    const RowContent content = read_row(elements, channels, key, actual.data());
    if (lse_ != nullptr) actual.back() = lse_at(run.outer, head, run.slot + token);
    const uint32_t lse_bits = lse_ != nullptr ? bits_of(actual.back()) : 0;

    if (content.poisoned > 0 || lse_bits == kFloatPoison) scan.unwritten.add(row);
    const NanRule rule = nan_rule(problem_, row);
    if (rule == NanRule::required && content.not_finite == 0) scan.nan_lost.add(row);
    // Rows that may hold a NaN stay out of the hashes: no one promises a NaN's bits.
    if (rule == NanRule::forbidden) {
      if (content.not_finite > content.poisoned) scan.not_finite.add(row);
      const uint64_t hash = hash_at(key, content.hash);
      scan.hash += hash;
      scan.first_sequence_hash += row.sequence == 0 ? hash : 0;
      scan.lse_hash += lse_ != nullptr ? hash_at(key, lse_bits) : 0;
      hashes[row] = hash + lse_bits;
    }
    if (screen_as != nullptr)
      scan.screened.judge(problem_, row, actual, truth, telescope_oracle(problem_, row, truth),
                          *screen_as);
  }
}

OutputScan CallOutput::scan(const Method* screen_as, RowHashes& hashes) const {
  const int64_t pieces = std::ssize(runs_) * problem_.heads;
  const int64_t tasks =
      std::clamp<int64_t>(problem_.row_count() * problem_.v_head_dim / kLeastValuesInTask, 1,
                          std::min(pieces, kMostTasks));
  std::vector<OutputScan> parts(tasks);
  with_element_type(problem_.dtype, [&]<typename T>(T) {
    parallel_for(tasks, [&](int64_t task) {
      OutputScan part;
      for (int64_t piece = pieces * task / tasks; piece < pieces * (task + 1) / tasks; ++piece) {
        scan_run<T>(runs_[piece / problem_.heads], piece % problem_.heads, screen_as, part, hashes);
      }
      parts[task] = part;
    });
  });
  OutputScan whole;
  for (const OutputScan& part : parts) {
    whole.hash += part.hash;
    whole.lse_hash += part.lse_hash;
    whole.first_sequence_hash += part.first_sequence_hash;
    whole.unwritten.merge(part.unwritten);
    whole.not_finite.merge(part.not_finite);
    whole.nan_lost.merge(part.nan_lost);
    whole.screened.merge(part.screened);
  }
  return whole;
}

void CallOutput::append_row(const RowId& row, std::vector<float>& values) const {
  const TokenRun& run =
      *(std::ranges::upper_bound(runs_, std::pair(row.sequence, row.query), {}, logical_start) - 1);
  const int64_t slot = run.slot + row.query - run.position;
  with_element_type(problem_.dtype, [&]<typename T>(T) {
    const T* elements =
        reinterpret_cast<const T*>(out_) + layout_.offset(run.outer, row.head, slot);
    for (int64_t c = 0; c < problem_.v_head_dim; ++c) values.push_back(to_float(elements[c]));
  });
  if (lse_ != nullptr) values.push_back(lse_at(run.outer, row.head, slot));
}

bool CallOutput::gaps_intact() const {
  const auto holds_poison = [&](int64_t first, int64_t end) {
    const auto* words = reinterpret_cast<const uint16_t*>(out_);
    const int64_t per_element = bytes_of(layout_.format) / 2;
    return std::all_of(words + first * per_element, words + end * per_element,
                       [](uint16_t word) { return word == kPoison; });
  };
  return all_gaps(layout_, holds_poison);
}

}  // namespace attndiff
