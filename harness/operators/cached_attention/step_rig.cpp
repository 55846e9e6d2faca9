#include "harness/operators/cached_attention/step_rig.hpp"

#include "harness/operators/softmax/appended_token.hpp"
#include "harness/operators/softmax/side_tensors.hpp"
#include "harness/worker/axis_scalars.hpp"

namespace attndiff {
namespace {

/// The step's tokens, then padding. Keys go by their position in the cache.
TokenMap map_window(const Problem& step, int64_t rows, Role role) {
  TokenMap map;
  map.outer = std::ssize(step.sequences);
  map.slots = rows;
  for (int64_t sequence = 0; sequence < map.outer; ++sequence) {
    const SequenceLengths lengths = step.sequences[sequence];
    map.place_among_filler(
        {sequence, 0, sequence, role == Role::q ? 0 : lengths.kv - lengths.q, lengths.q, lengths});
  }
  return map;
}

/// New keys and values come in the dtype, and never in pages.
MemoryLayout lay_out_window(Problem step, Case placement, const TokenMap& queries,
                            const TokenMap& keys) {
  step.inputs.kv_format = step.dtype;
  placement.layout = Layout::dense;
  placement.k_order = placement.v_order = placement.q_order;
  return lay_out(step, placement, queries, keys);
}

}  // namespace

StepWindow window_of(const Case& c, const Problem& step) {
  StepWindow window{step.longest().q, step.longest().kv, {}};
  for (const SequenceLengths& lengths : step.sequences)
    window.kv_lens.push_back(static_cast<int32_t>(lengths.kv));
  if (step.is_a(Step::Kind::prompt))
    window.total_len = window.rows = std::max(window.rows, c.prompt_window);
  return window;
}

StepRig::StepRig(Bench& bench, const Case& c, const Problem& step, StepWindow window,
                 KvCache& cache)
    : bench_(bench),
      case_(c),
      own_(step),
      held_(step),
      window_(std::move(window)),
      cache_(cache),
      call_(call_with_scalars(c.op, c, bench.arena)),
      queries_(map_window(step, window_.rows, Role::q), bench.arena, c.batch),
      new_keys_(map_window(step, window_.rows, Role::k), bench.arena, c.batch),
      layout_(lay_out_window(step, c, queries_.map(), new_keys_.map())),
      q_("q", Role::q, layout_.q, queries_, step.inputs, bench.arena),
      k_("k_new", Role::k, layout_.k, new_keys_, step.inputs, bench.arena),
      v_("v_new", Role::v, layout_.v, new_keys_, step.inputs, bench.arena),
      output_(call_, bench, held_, layout_.out, queries_.map(), c.lse) {
  for (const TokenTensor* tensor : {&q_, &k_, &v_}) tensor->add_to(call_, ATTNDIFF_IN);
  cache.add_to(call_);
  add_side_inputs(call_, step);
  call_.add_input("kv_lens", Format::int32, {c.batch}, window_.kv_lens.data());
  call_.add_integer("total_len", window_.total_len);
}

CallShape StepRig::shape() const {
  return {.sequences = own_.sequences,
          .keys_of = [this](const RowId& row) { return own_.keys_of(row); },
          .has_filler = true,
          .filler_can_be_nan = can_hold_nan(own_.inputs.kv_format),
          .has_shuffled_pages = case_.layout == Layout::paged,
          .has_spare_window =
              own_.mask.causal && own_.row_count() < window_.rows * case_.batch * own_.heads};
}

void StepRig::refill_the_rest(const Contents& contents) {
  held_ = contents.is_other ? other_contents(case_, own_) : own_;
  if (contents.full_window)
    std::ranges::fill(held_.sequences, SequenceLengths{window_.rows, window_.rows});
  window_ = window_of(case_, held_);
  queries_.replace(map_window(held_, window_.rows, Role::q));
  new_keys_.replace(map_window(held_, window_.rows, Role::k));
  output_.expect(held_, queries_.map());
  replace_side_inputs(call_, held_);
  call_.replace("kv_lens", window_.kv_lens.data());
  if (contents.is_other) return cache_.hold_past_of(held_, call_);
  cache_.restore(own_, *built_, contents, call_);
}

void StepRig::fill(const Contents& contents, void* /*stream*/) {
  if (built_) refill_the_rest(contents);
  for (const TokenTensor* tensor : {&q_, &k_, &v_}) {
    Alteration alteration = tensor == &q_ ? contents.queries : contents.keys;
    // The rows that a prompt is padded with are no part of the cache, and so are never NaN.
    if (alteration.filler == Alteration::Filler::nan) alteration.filler = Alteration::Filler::usual;
    FillJob job = tensor->job(held_, alteration);
    job.for_step = true;
    if (held_.inputs.rope.channels > 0) {
      job.rope_tables = {reinterpret_cast<const float*>(call_.pointer("rope_cos")),
                         reinterpret_cast<const float*>(call_.pointer("rope_sin"))};
    }
    bench_.fill(job);
  }
}

void StepRig::watch(const std::function<void()>& run, RunReply& reply) {
  KvCache::Bytes before = cache_.download();
  run();
  const int64_t free_until = held_.is_a(Step::Kind::prompt) ? window_.rows : 0;
  reply.checks.push_back({kCacheCheck.name, cache_.fault_after(held_, free_until, before)});
  if (!built_) built_ = std::move(before);
}

}  // namespace attndiff
