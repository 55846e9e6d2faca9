#include "harness/operators/attention/attention_rig.hpp"

#include <algorithm>
#include <utility>

#include "cases/attention/dropout_case.hpp"
#include "cases/layouts/memory_layout.hpp"
#include "harness/operators/attention/dropout_masks.hpp"
#include "harness/operators/softmax/side_tensors.hpp"
#include "harness/worker/axis_scalars.hpp"
#include "harness/worker/exercise.hpp"
#include "harness/worker/host_memory.hpp"
#include "harness/worker/tensors/call_output.hpp"
#include "harness/worker/tensors/token_tensor.hpp"

namespace attndiff {
namespace {

class AttentionRig final : public Rig {
 public:
  AttentionRig(Bench& bench, const Case& c, const Problem& problem);

  Call& call() override { return call_; }
  CallShape shape() const override;
  void fill(const Contents& contents, void* stream) override;
  void forget_contents() override { held_.reset(); }
  RowHashes hashes() override { return output_.hashes(); }

  RowHashes report(const RunRequest& request, const Method& method, RunReply& reply) override {
    return output_.report(request, method, reply);
  }

 private:
  void add_mask();
  /// All but Q, K and V, at once and not on a stream.
  void fill_the_rest(const Problem& problem, bool other_page_order);
  void upload_indices(const DeviceMap& tokens);

  Bench& bench_;
  const Case& case_;
  const Problem& problem_;
  Problem other_;
  Problem probe_;
  Call call_;
  DeviceMap queries_;
  DeviceMap keys_;
  MemoryLayout layout_;
  TokenTensor q_;
  TokenTensor k_;
  TokenTensor v_;
  CallOutput output_;
  std::optional<MaskJob> mask_;
  size_t mask_buffer_ = 0;
  bool is_filled_ = false;
  std::optional<Contents> held_;
};

AttentionRig::AttentionRig(Bench& bench, const Case& c, const Problem& problem)
    : bench_(bench),
      case_(c),
      problem_(problem),
      other_(other_contents(c, problem)),
      call_(call_with_scalars(c.op, c, bench.arena)),
      queries_(map_queries(problem, c), bench.arena, c.batch),
      keys_(map_keys(problem, c), bench.arena, c.batch),
      layout_(lay_out(problem, c, queries_.map(), keys_.map())),
      q_("q", Role::q, layout_.q, queries_, problem.inputs, bench.arena),
      k_("k", Role::k, layout_.k, keys_, problem.inputs, bench.arena, c.fused_qkv ? &q_ : nullptr),
      v_("v", Role::v, layout_.v, keys_, problem.inputs, bench.arena,
         layout_.is_v_with_k ? &k_ : nullptr),
      output_(call_, bench, problem, layout_.out, queries_.map(), c.lse) {
  q_.add_to(call_, ATTNDIFF_IN);
  for (const TokenTensor* tensor : {&k_, &v_})
    tensor->add_to(call_, ATTNDIFF_IN, c.kv_broadcast ? problem.heads : 0);
  add_side_inputs(call_, problem);
  if (problem.out_dtype) call_.add_input("out_scale", Format::fp32, {1, 1, 1, 1}, nullptr);
  if (problem.has_tensor_mask()) add_mask();
  for (const DeviceMap* tokens : {&queries_, &keys_}) {
    for (const IndexTensor& index : tokens->map().indices)
      call_.add_input(index.name, Format::int32, index.shape, nullptr);
  }
  if (c.layout != Layout::dense) {
    call_.add_integer("max_q_len", problem.longest().q);
    call_.add_integer("max_kv_len", problem.longest().kv);
  }
}

void AttentionRig::add_mask() {
  const TensorMask& mask = problem_.inputs.tensor_mask;
  const auto extent = [&](MaskShape dimension, int64_t size) {
    return spans(mask.shape, dimension) ? size : 1;
  };
  const Format format = mask.format;
  const bool is_tree = mask.kind == TensorMask::Kind::tree;
  const int64_t queries = problem_.longest().q;
  const int64_t keys = is_tree ? queries : problem_.longest().kv;
  const int64_t gap = mask_row_pitch(keys) - keys;
  TensorLayout layout =
      arrange(format,
              {extent(MaskShape::bk, case_.batch), extent(MaskShape::hk, problem_.heads),
               extent(MaskShape::qk, queries), keys},
              Order::bhsd, 0, gap);
  for (size_t i = 0; i < 3; ++i) {
    if (layout.shape[i] == 1) layout.strides[i] = 0;
  }
  mask_buffer_ =
      bench_.arena.add({"mask", static_cast<uint64_t>(layout.buffer_elements * bytes_of(format))});
  if (is_tree) {
    call_.add_view("tree_mask", format, ATTNDIFF_IN, std::array{case_.batch, queries, keys},
                   std::array{layout.strides[0], layout.strides[2], layout.strides[3]},
                   {&bench_.arena, mask_buffer_});
  } else {
    call_.add_view("mask", format, ATTNDIFF_IN, layout.shape, layout.strides,
                   {&bench_.arena, mask_buffer_});
  }
  mask_ = {problem_.inputs, format,          nullptr,   layout.shape[0],
           layout.shape[1], layout.shape[2], keys + gap};
}

CallShape AttentionRig::shape() const {
  const auto is_filler = [](const TokenRun& run) { return run.sequence >= kFillerSequence; };
  return {.sequences = problem_.sequences,
          .keys_of = [this](const RowId& row) { return problem_.keys_of(row); },
          .has_filler = std::ranges::any_of(queries_.map().runs, is_filler) ||
                        std::ranges::any_of(keys_.map().runs, is_filler),
          .filler_can_be_nan = can_hold_nan(problem_.inputs.kv_format),
          .has_shuffled_pages = case_.layout == Layout::paged};
}

void AttentionRig::fill(const Contents& contents, void* stream) {
  const auto differs = [&](auto part) { return !held_ || (*held_).*part != contents.*part; };
  const Problem& given = contents.is_other ? other_ : problem_;
  const std::optional<int64_t> probed = contents.first_probed_key;
  if (probed) probe_ = mask_probe(given, *probed);
  const Problem& problem = probed ? probe_ : given;
  const bool is_new =
      differs(&Contents::is_other) || held_->first_probed_key.has_value() != probed.has_value();
  const bool moves_keys = is_new || differs(&Contents::other_page_order);
  if (is_new) {
    fill_the_rest(problem, contents.other_page_order);
  } else if (moves_keys) {
    keys_.replace(map_keys(problem, case_, &problem_, contents.other_page_order ? 1 : 0));
    upload_indices(keys_);
  }
  if (is_new || differs(&Contents::queries)) bench_.fill(q_.job(problem, contents.queries), stream);
  if (moves_keys || differs(&Contents::keys)) {
    for (const TokenTensor* tensor : {&k_, &v_})
      bench_.fill(tensor->job(problem, contents.keys), stream);
  } else if (differs(&Contents::first_probed_key)) {
    bench_.fill(v_.job(problem, contents.keys), stream);
  }
  held_ = contents;
}

void AttentionRig::upload_indices(const DeviceMap& tokens) {
  for (const IndexTensor& index : tokens.map().indices)
    call_.replace(index.name, index.values.data());
}

void AttentionRig::fill_the_rest(const Problem& problem, bool other_page_order) {
  // The maps start as the case's own.
  if (std::exchange(is_filled_, true)) {
    queries_.replace(map_queries(problem, case_, &problem_));
    keys_.replace(map_keys(problem, case_, &problem_, other_page_order ? 1 : 0));
  }
  for (const DeviceMap* tokens : {&queries_, &keys_}) upload_indices(*tokens);
  output_.expect(problem, queries_.map());
  replace_side_inputs(call_, problem);
  call_.replace("out_scale", &problem.out_scale);
  for (TokenTensor* tensor : {&q_, &k_, &v_}) tensor->replace_scales(problem.inputs);
  if (!mask_) return;
  MaskJob job = *mask_;
  job.data = bench_.arena.pointer(mask_buffer_);
  job.spec = bench_.inputs.on_device(problem.inputs);
  check_device(bench_.device.module->fill_mask(job, nullptr));
  bench_.arena.note_write(job.data);
}

}  // namespace

std::unique_ptr<Rig> attention_rig(Bench& bench, const Case& c, const Problem& problem) {
  return std::make_unique<AttentionRig>(bench, c, problem);
}

void run_attention(const Job& job) {
  require_host_bytes(map_and_hash_bytes(job.axes, query_length(job.axes)));
  Problem problem = problems_of(job.axes).at(job.request.problem_index);
  problem.inputs.probe = job.request.probe;
  with_dropout_masks(job, problem, [&](const DropoutMasks& /*masks*/) {
    AttentionRig rig(job.bench, job.axes, problem);
    exercise(job, rig);
  });
}

}  // namespace attndiff
