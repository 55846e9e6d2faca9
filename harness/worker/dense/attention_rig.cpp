#include "harness/worker/dense/attention_rig.hpp"

#include <algorithm>

#include "harness/worker/dense/call_options.hpp"
#include "harness/worker/run_failure.hpp"

namespace attndiff {
namespace {

/// Still valid for the same buffers.
std::vector<int32_t> other_values(const IndexTensor& index) {
  std::vector<int32_t> values = index.values;
  if (index.shape.size() == 2) {
    std::ranges::reverse(values);
  } else if (!std::string_view(index.name).ends_with("_starts")) {
    for (int32_t& length : values) length = (length + 1) / 2;
  }
  return values;
}

}  // namespace

AttentionRig::AttentionRig(Bench& bench, const Case& c, const Problem& problem)
    : bench_(bench),
      case_(c),
      problem_(problem),
      call_("attention", bench.arena),
      queries_(map_queries(problem, c), bench.arena),
      keys_(map_keys(problem, c), bench.arena),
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
    for (const IndexTensor& index : tokens->map().indices) {
      index_buffers_.push_back(call_.add_input(index.name, Format::int32, index.shape, nullptr));
    }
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
  const auto additive =
      static_cast<Format>(case_.mask_dtype == kUnset ? case_.dtype : case_.mask_dtype);
  const Format format = mask.kind == TensorMask::Kind::boolean ? Format::boolean : additive;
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
  const bool moves_pages =
      holds(case_.layout, Layout::paged) && differs(&Contents::other_page_order);
  if (moves_pages) keys_.replace(map_keys(problem_, case_, contents.other_page_order ? 1 : 0));
  if (moves_pages || differs(&Contents::other_mask_and_lengths)) fill_mask_and_indices(contents);
  if (differs(&Contents::queries)) bench_.fill(q_.job(problem_, contents.queries), stream);
  if (moves_pages || differs(&Contents::keys)) {
    for (const TokenTensor* tensor : {&k_, &v_})
      bench_.fill(tensor->job(problem_, contents.keys), stream);
  }
  held_ = contents;
}

void AttentionRig::fill_mask_and_indices(const Contents& contents) {
  auto buffer = index_buffers_.begin();
  for (const DeviceMap* tokens : {&queries_, &keys_}) {
    for (const IndexTensor& index : tokens->map().indices) {
      bench_.arena.upload(*buffer++, contents.other_mask_and_lengths ? other_values(index).data()
                                                                     : index.values.data());
    }
  }
  if (!mask_) return;
  MaskJob job = *mask_;
  job.data = bench_.arena.pointer(mask_buffer_);
  job.spec.seed += contents.other_mask_and_lengths ? 1 : 0;
  check_device(bench_.device.module->fill_mask(job, nullptr));
}

}  // namespace attndiff
