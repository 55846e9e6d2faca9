#include "harness/worker/dense/attention_rig.hpp"

#include <algorithm>

#include "harness/worker/dense/call_options.hpp"
#include "harness/worker/run_failure.hpp"

namespace attndiff {

AttentionRig::AttentionRig(Bench& bench, const Case& c, const Problem& problem)
    : bench_(bench),
      case_(c),
      problem_(problem),
      other_(other_contents(c, problem)),
      call_("attention", bench.arena),
      queries_(map_queries(problem, c), bench.arena, c.batch),
      keys_(map_keys(problem, c), bench.arena, c.batch),
      layout_(lay_out(problem, c, queries_.map(), keys_.map())),
      q_("q", Role::q, layout_.q, queries_, problem.inputs, bench.arena),
      k_("k", Role::k, layout_.k, keys_, problem.inputs, bench.arena,
         c.fused_qkv != 0 ? &q_ : nullptr),
      v_("v", Role::v, layout_.v, keys_, problem.inputs, bench.arena,
         c.fused_qkv != 0 ? &q_ : nullptr),
      output_(call_, bench, problem, layout_.out, queries_.map(), c.lse != 0) {
  q_.add_to(call_, ATTNDIFF_IN);
  for (const TokenTensor* tensor : {&k_, &v_})
    tensor->add_to(call_, ATTNDIFF_IN, c.kv_broadcast != 0 ? problem.heads : 0);
  add_options(call_, c, problem);
  if (problem.has_tensor_mask()) add_mask();
  for (const DeviceMap* tokens : {&queries_, &keys_}) {
    for (const IndexTensor& index : tokens->map().indices)
      call_.add_input(index.name, Format::int32, index.shape, nullptr);
  }
  if (!holds(c.layout, Layout::dense)) {
    call_.add_integer("max_q_len", problem.longest().q);
    call_.add_integer("max_kv_len", problem.longest().kv);
  }
}

void AttentionRig::add_mask() {
  const TensorMask& mask = problem_.inputs.tensor_mask;
  const auto extent = [&](int64_t dimension, int64_t size) {
    return (mask.dimensions & dimension) != 0 ? size : 1;
  };
  const Format format = mask.format;
  const auto [queries, keys] = problem_.longest();
  const int64_t gap = mask_row_pitch(keys) - keys;
  TensorLayout layout = arrange(
      format,
      {extent(TensorMask::kBySequence, case_.batch), extent(TensorMask::kByHead, problem_.heads),
       extent(TensorMask::kByQuery, queries), keys},
      Order::bhsd, 0, gap);
  for (size_t i = 0; i < 3; ++i) {
    if (layout.shape[i] == 1) layout.strides[i] = 0;
  }
  mask_buffer_ =
      bench_.arena.add({"mask", static_cast<uint64_t>(layout.buffer_elements * bytes_of(format))});
  call_.add_view("mask", format, ATTNDIFF_IN, layout.shape, layout.strides,
                 {&bench_.arena, mask_buffer_});
  mask_ = {problem_.inputs, format,          nullptr,   layout.shape[0],
           layout.shape[1], layout.shape[2], keys + gap};
}

bool AttentionRig::has_filler() const {
  const auto is_filler = [](const TokenRun& run) { return run.sequence >= kFillerSequence; };
  return std::ranges::any_of(queries_.map().runs, is_filler) ||
         std::ranges::any_of(keys_.map().runs, is_filler);
}

void AttentionRig::fill(const Contents& contents, void* stream) {
  const auto differs = [&](auto part) { return !held_ || (*held_).*part != contents.*part; };
  const Problem& problem = contents.is_other ? other_ : problem_;
  const bool is_new = differs(&Contents::is_other);
  const bool moves_keys = is_new || differs(&Contents::other_page_order);
  if (moves_keys) fill_the_rest(problem, contents.other_page_order);
  if (is_new || differs(&Contents::queries)) bench_.fill(q_.job(problem, contents.queries), stream);
  if (moves_keys || differs(&Contents::keys)) {
    for (const TokenTensor* tensor : {&k_, &v_})
      bench_.fill(tensor->job(problem, contents.keys), stream);
  }
  held_ = contents;
}

void AttentionRig::fill_the_rest(const Problem& problem, bool other_page_order) {
  queries_.replace(map_queries(problem, case_, &problem_));
  keys_.replace(map_keys(problem, case_, &problem_, other_page_order ? 1 : 0));
  for (const DeviceMap* tokens : {&queries_, &keys_}) {
    for (const IndexTensor& index : tokens->map().indices)
      call_.replace(index.name, index.values.data());
  }
  output_.expect(problem, queries_.map());
  replace_options(call_, problem);
  for (TokenTensor* tensor : {&k_, &v_}) tensor->replace_scales(problem.inputs);
  if (!mask_) return;
  MaskJob job = *mask_;
  job.data = bench_.arena.pointer(mask_buffer_);
  job.spec = problem.inputs;
  check_device(bench_.device.module->fill_mask(job, nullptr));
}

}  // namespace attndiff
