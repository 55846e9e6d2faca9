#include "harness/operators/cached_attention/kv_cache.hpp"

#include <algorithm>

#include "cases/layouts/row_gaps.hpp"
#include "cases/side_inputs.hpp"
#include "cases/text.hpp"
#include "harness/operators/softmax/appended_token.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {
namespace {

Problem filled_to_capacity(const Case& c, Problem problem) {
  // A total that equals the capacity is invalid only if it differs from the window.
  int64_t capacity = std::max(problem.longest().kv, c.prompt_window) +
                     std::max<int64_t>(c.padding, c.refuse != Refusal::none ? 1 : 0);
  if (c.layout == Layout::paged)
    capacity = (capacity + c.page_size - 1) / c.page_size * c.page_size;
  std::ranges::fill(problem.sequences, SequenceLengths{1, capacity});
  return problem;
}

TokenMap map_slots(Case placement, const Problem& whole, bool other_page_order = false) {
  if (placement.layout != Layout::paged) placement.layout = Layout::dense;
  placement.outer_gap = 0;  // a wider table would state a larger capacity
  return map_keys(whole, placement, nullptr, other_page_order ? 1 : 0);
}

/// Slots of one tensor, with a position where a row has its query.
struct SlotFaults {
  RowSpan past;
  RowSpan fresh;
  RowSpan unused;
};

std::string slots_text(const RowSpan& slots) {
  return counted(slots.count, "row") + " (sequences " + std::to_string(slots.least.sequence) +
         ".." + std::to_string(slots.most.sequence) + ", positions " +
         std::to_string(slots.least.query) + ".." + std::to_string(slots.most.query) + ")";
}

bool gaps_kept(const TensorLayout& layout, const uint8_t* before, const uint8_t* after) {
  const int64_t bytes = bytes_of(layout.format);
  const auto kept = [&](int64_t first, int64_t end) {
    return std::equal(before + first * bytes, before + end * bytes, after + first * bytes);
  };
  const RowGaps gaps(layout);
  for (int64_t row = 0, first = gaps.first; row < gaps.count; ++row, first += gaps.pitch) {
    if (!kept(first, first + gaps.width)) return false;
  }
  return kept(0, layout.start);
}

}  // namespace

KvCache::KvCache(Bench& bench, const Case& c, const Problem& last)
    : bench_(bench),
      whole_(filled_to_capacity(c, last)),
      placement_(c),
      slots_(map_slots(c, whole_), bench.lasting, c.batch),
      layout_(lay_out(whole_, c, TokenMap{}, slots_.map())),
      k_("k", Role::k, layout_.k, slots_, whole_.inputs, bench.lasting),
      v_("v", Role::v, layout_.v, slots_, whole_.inputs, bench.lasting),
      pasts_(bench.lasting.add({"a buffer of the harness", c.batch * sizeof(int64_t)})),
      own_runs_(slots_.map().runs),
      positions_(last.longest().kv + c.prompt_window),
      own_turns_(turns_of(whole_.inputs)) {}

KvCache::Turns KvCache::turns_of(const InputSpec& spec) const {
  constexpr int64_t kPositionsInTask = 1024;
  const RopeTurns turns(spec);
  const int32_t pairs = spec.rope.channels / 2;
  Turns tables{std::vector<float>(positions_ * pairs), std::vector<float>(positions_ * pairs)};
  parallel_for(positions_ / kPositionsInTask + 1, [&](int64_t task) {
    const int64_t end = std::min(positions_, (task + 1) * kPositionsInTask) * pairs;
    for (int64_t i = task * kPositionsInTask * pairs; i < end; ++i) {
      const Turn turn = turns.at(i / pairs, static_cast<int32_t>(i % pairs));
      tables.cosines[i] = turn.cos;
      tables.sines[i] = turn.sin;
    }
  });
  return tables;
}

void KvCache::lay_out_for(const InputSpec& spec, bool other_page_order, const Call& call) {
  whole_.inputs = spec;
  slots_.replace(map_slots(placement_, whole_, other_page_order));
  for (const IndexTensor& index : slots_.map().indices) {
    if (index.name == std::string_view("page_table")) call.replace(index.name, index.values.data());
  }
  call.replace("rope_cos", turns_->cosines.data());
  call.replace("rope_sin", turns_->sines.data());
  for (TokenTensor* tensor : {&k_, &v_}) tensor->replace_scales(spec);
}

void KvCache::hold_past_of(const Problem& other, const Call& call) {
  other_turns_ = turns_of(other.inputs);
  turns_ = &other_turns_;
  lay_out_for(other.inputs, false, call);
  // No slot may hold its token before the step appends it.
  std::vector<int64_t> pasts;
  for (const SequenceLengths& lengths : other.sequences) pasts.push_back(lengths.kv - lengths.q);
  bench_.lasting.upload(pasts_, pasts.data());
  const Alteration after_past{.from_positions =
                                  reinterpret_cast<const int64_t*>(bench_.lasting.pointer(pasts_))};
  for (const TokenTensor* tensor : {&k_, &v_}) bench_.fill(tensor->job(whole_, after_past));
}

void KvCache::restore(const Problem& step, const Bytes& built, const Contents& contents,
                      const Call& call) {
  turns_ = &own_turns_;
  lay_out_for(step.inputs, contents.other_page_order, call);
  const bool is_as_built = contents.keys == Alteration{} && !contents.other_page_order;
  for (const TokenTensor* tensor : {&k_, &v_}) {
    const std::vector<uint8_t>& bytes = built[tensor == &k_ ? 0 : 1];
    if (is_as_built) {
      tensor->upload(bytes);
    } else {
      bench_.fill(tensor->job(whole_, Alteration::everywhere(contents.keys.filler)));
      keep_past(*tensor, step, contents.keys, bytes);
    }
  }
}

/// Only the implementation can make the very bits of the tokens that it appended.
void KvCache::keep_past(const TokenTensor& tensor, const Problem& step,
                        const Alteration& alteration, const std::vector<uint8_t>& built) const {
  if (std::ranges::all_of(step.sequences, [](const auto& own) { return own.kv == own.q; })) return;
  std::vector<uint8_t> bytes = tensor.download();
  const TensorLayout layout = tensor.layout_in_use();
  const int64_t element_bytes = bytes_of(layout.format);
  // Both maps list the same runs in the same order, on other pages.
  const std::vector<TokenRun>& runs = slots_.map().runs;
  parallel_for(std::ssize(runs), [&](int64_t task) {
    const TokenRun& run = runs[task];
    if (run.sequence >= kFillerSequence) return;
    const SequenceLengths lengths = step.sequences[run.sequence];
    for (int64_t i = 0; i < std::min(run.count, lengths.kv - lengths.q - run.position); ++i) {
      if (alteration.source(run.sequence, run.position + i) != run.sequence) continue;
      for (int64_t head = 0; head < step.kv_heads; ++head) {
        const auto start = [&](const TokenRun& in) {
          return layout.offset(in.outer - slots_.map().idle_outer, head, in.slot + i) *
                 element_bytes;
        };
        std::memcpy(&bytes[start(run)], &built[start(own_runs_[task])],
                    layout.shape[3] * element_bytes);
      }
    }
  });
  tensor.upload(bytes);
}

void KvCache::add_to(Call& call) const {
  k_.add_to(call, ATTNDIFF_INOUT);
  v_.add_to(call, ATTNDIFF_INOUT);
  if (const std::vector<IndexTensor>& indices = slots_.map().indices; !indices.empty()) {
    call.add_input("page_table", Format::int32, indices.back().shape, indices.back().values.data());
  }
  const RopeSpec rope = whole_.inputs.rope;
  if (rope.channels == 0) return;
  const std::vector<int64_t> shape = {positions_, rope.channels / 2};
  call.add_input("rope_cos", Format::fp32, shape, turns_->cosines.data());
  call.add_input("rope_sin", Format::fp32, shape, turns_->sines.data());
}

void KvCache::reset() {
  if (!std::exchange(allocated_, true)) bench_.lasting.commit();
  for (const TokenTensor* tensor : {&k_, &v_})
    bench_.fill(tensor->job(whole_, Alteration::everywhere(Alteration::Filler::usual)));
}

std::string KvCache::fault_after(const Problem& step, int64_t free_until,
                                 const Bytes& before) const {
  const std::string fault = tensor_fault(k_, step, free_until, before[0]);
  return fault.empty() ? tensor_fault(v_, step, free_until, before[1]) : fault;
}

std::string KvCache::tensor_fault(const TokenTensor& tensor, const Problem& step,
                                  int64_t free_until, const std::vector<uint8_t>& before) const {
  const std::vector<uint8_t> after = tensor.download();
  const TensorLayout layout = tensor.layout_in_use();
  const Role role = &tensor == &k_ ? Role::k : Role::v;
  const int64_t element_bytes = bytes_of(layout.format);
  const std::vector<TokenRun>& runs = slots_.map().runs;
  std::vector<SlotFaults> parts(runs.size());
  parallel_for(std::ssize(runs), [&](int64_t task) {
    const TokenRun& run = runs[task];
    const bool is_spare = run.sequence >= kFillerSequence;
    const SequenceLengths lengths = is_spare ? SequenceLengths{0, 0} : step.sequences[run.sequence];
    for (int64_t i = 0; i < run.count * step.kv_heads; ++i) {
      const RowId slot{is_spare ? 0 : run.sequence, i % step.kv_heads,
                       run.position + i / step.kv_heads};
      const int64_t at = layout.offset(run.outer - slots_.map().idle_outer, slot.head,
                                       run.slot + i / step.kv_heads) *
                         element_bytes;
      const bool kept = std::memcmp(&after[at], &before[at], layout.shape[3] * element_bytes) == 0;
      if (slot.query < lengths.kv - lengths.q) {
        if (!kept) parts[task].past.add(slot);
      } else if (slot.query < lengths.kv) {
        if (!holds_token(step.inputs, {turns_->cosines.data(), turns_->sines.data()},
                         {role, slot.sequence, slot.head, slot.query, lengths}, &after[at]))
          parts[task].fresh.add(slot);
      } else if (!kept && (is_spare || slot.query >= free_until)) {
        parts[task].unused.add(slot);
      }
    }
  });
  SlotFaults all;
  for (const SlotFaults& part : parts) {
    for (const auto kind : {&SlotFaults::past, &SlotFaults::fresh, &SlotFaults::unused})
      (all.*kind).merge(part.*kind);
  }
  const std::string name = role == Role::k ? "K" : "V";
  if (all.past.count > 0)
    return "earlier tokens in the " + name + " cache were overwritten: " + slots_text(all.past);
  if (all.fresh.count > 0)
    return "the " + name + " cache does not hold the new tokens: " + slots_text(all.fresh);
  if (all.unused.count > 0)
    return "it wrote to " + counted(all.unused.count, "unused row") + " of the " + name + " cache";
  if (!gaps_kept(layout, before.data(), after.data()))
    return "it wrote between or before the rows of the " + name + " cache";
  return {};
}

}  // namespace attndiff
