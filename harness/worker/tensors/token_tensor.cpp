#include "harness/worker/tensors/token_tensor.hpp"

#include <stdexcept>
#include <utility>

#include "cases/layouts/row_gaps.hpp"

namespace attndiff {
namespace {

size_t add_buffer(Arena& arena, const char* name, const TensorLayout& layout, int64_t idle_outer) {
  const int64_t bytes = bytes_of(layout.format);
  return arena.add({.name = name,
                    .bytes = static_cast<uint64_t>(layout.buffer_elements * bytes),
                    .idle_bytes = static_cast<uint64_t>(idle_outer * layout.strides[0] * bytes)});
}

/// A dimension of 1 has stride 0.
TensorLayout broadcast(TensorLayout scales) {
  for (size_t i = 0; i < scales.shape.size(); ++i) {
    if (scales.shape[i] == 1) scales.strides[i] = 0;
  }
  return scales;
}

/// A sequence's length moves two boundaries between runs. Empty runs fill nothing.
TokenMap with_runs(TokenMap map, int64_t empty_runs) {
  if (empty_runs < 0) throw std::logic_error("a token map has outgrown its buffer");
  map.runs.resize(map.runs.size() + empty_runs);
  return map;
}

}  // namespace

double map_and_hash_bytes(const Case& c, int64_t queries) {
  const int64_t runs =
      c.batch * (c.kv_len / (c.layout == Layout::paged ? c.page_size : 256) + queries / 256 + 6);
  return 3 * static_cast<double>(runs) * sizeof(TokenRun) +
         16 * static_cast<double>(c.batch * heads_on_rank(c) * queries);
}

DeviceMap::DeviceMap(TokenMap map, Arena& arena, int64_t sequences)
    : map_(with_runs(std::move(map), 2 * sequences)),
      arena_(arena),
      buffer_(arena.add({.name = "a buffer of the harness",
                         .bytes = map_.runs.size() * sizeof(TokenRun),
                         .values = map_.runs.data()})) {}

void DeviceMap::replace(TokenMap map) {
  const int64_t missing = std::ssize(map_.runs) - std::ssize(map.runs);
  const TokenMap old = std::exchange(map_, with_runs(std::move(map), missing));
  if (map_.runs != old.runs) arena_.upload(buffer_, map_.runs.data());
}

TokenTensor::TokenTensor(const char* name, Role role, const TensorLayout& layout,
                         const DeviceMap& tokens, const InputSpec& spec, Arena& arena,
                         const TokenTensor* shares_with)
    : name_(name),
      role_(role),
      layout_(layout),
      tokens_(tokens),
      arena_(arena),
      buffer_(shares_with != nullptr ? shares_with->buffer_
                                     : add_buffer(arena, name, layout, tokens.map().idle_outer)) {
  plan_scales(spec, arena);
}

void TokenTensor::plan_scales(const InputSpec& spec, Arena& arena) {
  const Format format = layout_.format;
  if (!is_quantised(format)) return;
  const char* name = std::array{"q_scale", "k_scale", "v_scale"}[static_cast<size_t>(role_)];
  const auto [outer, heads, slots, channels] = layout_.shape;
  const ScaleKind kind = scale_kind_of(spec, role_);
  const bool is_apart = !layout_.is_tiled() && RowGaps(layout_).count > 0;
  const auto for_each_row = [&](const char* named, Format of_scale, int64_t in_row) {
    const std::array shape = {layout_.shape[0], layout_.shape[1], layout_.shape[2], in_row};
    // Where the tensor's rows lie apart, so do its scales, and K's otherwise than V's.
    const int64_t gap = is_apart ? static_cast<int64_t>(role_) : 0;
    const TensorLayout scales = arrange(of_scale, shape, Order::bhsd, 0, {gap, gap, gap});
    row_scales_ = {named, broadcast(scales),
                   add_buffer(arena, named, scales, tokens_.map().idle_outer)};
  };
  if (is_fp4(format)) {
    for_each_row(role_ == Role::k ? "k_block_scales" : "v_block_scales", Format::bytes,
                 channels / fp4_block_channels(format));
  }
  if (!is_scaled_byte(format) && format != Format::nvfp4) return;
  if (kind == ScaleKind::token) return for_each_row(name, Format::fp32, 1);
  if (kind == ScaleKind::block)
    return for_each_row(name, Format::fp32, (channels + kBlockChannels - 1) / kBlockChannels);
  fixed_values_.resize(kind == ScaleKind::head ? heads : 1);
  compute_scales(spec);
  fixed_scales_ = {
      name, broadcast(arrange(Format::fp32, {1, std::ssize(fixed_values_), 1, 1}, Order::bhsd)),
      arena.add({.name = name,
                 .bytes = fixed_values_.size() * sizeof(float),
                 .values = fixed_values_.data()})};
}

void TokenTensor::compute_scales(const InputSpec& spec) {
  for (int64_t head = 0; head < std::ssize(fixed_values_); ++head)
    fixed_values_[head] = cache_scale(spec, {role_, 0, head, 0, {}}, 0);
}

void TokenTensor::replace_scales(const InputSpec& spec) {
  if (!fixed_scales_) return;
  compute_scales(spec);
  arena_.upload(fixed_scales_->buffer, fixed_values_.data());
}

void TokenTensor::add_to(Call& call, int32_t access, int64_t broadcast_heads) const {
  std::vector<int64_t> shape(layout_.shape.begin(), layout_.shape.end());
  std::vector<int64_t> strides(layout_.strides.begin(), layout_.strides.end());
  if (broadcast_heads > 0) {
    shape[1] = broadcast_heads;
    strides[1] = 0;
  }
  if (layout_.channel_run > 0) {
    shape = {shape[0], shape[1], shape[3] / layout_.channel_run, shape[2], layout_.channel_run};
    strides = {strides[0], strides[1], strides[3], strides[2], 1};
  } else if (layout_.slot_run > 0) {
    shape = {shape[0], shape[1], shape[2] / layout_.slot_run, shape[3], layout_.slot_run};
    strides.push_back(1);
  }
  call.add_view(name_, layout_.format, access, shape, strides,
                {&arena_, buffer_, layout_.start * bytes_of(layout_.format)});
  for (const std::optional<Scales>& scales : {fixed_scales_, row_scales_}) {
    if (!scales) continue;
    call.add_view(scales->name, scales->layout.format, ATTNDIFF_IN, scales->layout.shape,
                  scales->layout.strides, {&arena_, scales->buffer});
  }
}

TensorLayout TokenTensor::layout_in_use() const {
  TensorLayout used = layout_;
  used.shape[0] -= tokens_.map().idle_outer;
  used.buffer_elements -= tokens_.map().idle_outer * used.strides[0];
  return used;
}

FillJob TokenTensor::job(const Problem& problem, const Alteration& alteration) const {
  FillJob job{.spec = problem.inputs,
              .role = role_,
              .alteration = alteration,
              .heads = layout_.shape[1],
              .rows = {arena_.pointer(buffer_), layout_},
              .runs = tokens_.runs(),
              .run_count = std::ssize(tokens_.map().runs)};
  if (problem.nan) job.nan = *problem.nan;
  if (row_scales_) job.block_scales = {arena_.pointer(row_scales_->buffer), row_scales_->layout};
  return job;
}

}  // namespace attndiff
