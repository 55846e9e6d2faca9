#include "harness/worker/dense/step_rig.hpp"

#include "harness/worker/dense/call_options.hpp"

namespace attndiff {
namespace {

Arena& cleared(Arena& arena) {
  arena.clear();
  return arena;
}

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
  placement.layout = static_cast<int64_t>(Layout::dense);
  placement.k_order = placement.v_order = placement.q_order;
  return lay_out(step, placement, queries, keys);
}

}  // namespace

StepRig::StepRig(Bench& bench, const Case& c, const Problem& step, StepWindow window,
                 KvCache& cache)
    : bench_(bench),
      step_(&step),
      window_(std::move(window)),
      cache_(cache),
      call_("cached_attention", cleared(bench.arena)),
      queries_(map_window(step, window_.rows, Role::q), bench.arena, c.batch),
      new_keys_(map_window(step, window_.rows, Role::k), bench.arena, c.batch),
      layout_(lay_out_window(step, c, queries_.map(), new_keys_.map())),
      q_("q", Role::q, layout_.q, queries_, step.inputs, bench.arena),
      k_("k_new", Role::k, layout_.k, new_keys_, step.inputs, bench.arena),
      v_("v_new", Role::v, layout_.v, new_keys_, step.inputs, bench.arena),
      output_(call_, bench, step, layout_.out, queries_.map(), c.lse != 0) {
  for (const TokenTensor* tensor : {&q_, &k_, &v_}) tensor->add_to(call_, ATTNDIFF_IN);
  cache.add_to(call_);
  add_options(call_, c, step);
  call_.add_input("kv_lens", Format::int32, {c.batch}, window_.kv_lens.data());
  call_.add_integer("total_len", window_.total_len);
  prepared_.emplace(bench, call_);
  bench.arena.commit();
}

void StepRig::replace(const Problem& step, StepWindow window) {
  step_ = &step;
  window_ = std::move(window);
  queries_.replace(map_window(step, window_.rows, Role::q));
  new_keys_.replace(map_window(step, window_.rows, Role::k));
  output_.expect(step, queries_.map());
  replace_options(call_, step);
  call_.replace("kv_lens", window_.kv_lens.data());
  cache_.replace(step, call_);
}

void StepRig::fill(Alteration::Filler filler) {
  for (const TokenTensor* tensor : {&q_, &k_, &v_}) {
    FillJob job = tensor->job(*step_, {filler});
    job.for_step = true;
    if (step_->inputs.rope.channels > 0) {
      job.rope_tables = {reinterpret_cast<const float*>(call_.pointer("rope_cos")),
                         reinterpret_cast<const float*>(call_.pointer("rope_sin"))};
    }
    bench_.fill(job);
  }
}

}  // namespace attndiff
