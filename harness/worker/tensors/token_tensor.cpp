#include "harness/worker/tensors/token_tensor.hpp"

#include <stdexcept>
#include <utility>

namespace attndiff {
namespace {

size_t add_buffer(Arena& arena, const char* name, const TensorLayout& layout, int64_t idle_outer) {
  const int64_t bytes = bytes_of(layout.format);
  return arena.add({.name = name,
                    .bytes = static_cast<uint64_t>(layout.buffer_elements * bytes),
                    .idle_bytes = static_cast<uint64_t>(idle_outer * layout.strides[0] * bytes)});
}

RowAddresses addresses(uint8_t* buffer, const TensorLayout& layout) {
  const int64_t bytes = bytes_of(layout.format);
  return {buffer + layout.start * bytes, layout.strides[0] * bytes, layout.strides[1] * bytes,
          layout.strides[2] * bytes};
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
  if (is_scaled_byte(layout.format)) plan_scales(spec, arena);
}

void TokenTensor::plan_scales(const InputSpec& spec, Arena& arena) {
  const char* name = role_ == Role::k ? "k_scale" : "v_scale";
  const auto [outer, heads, slots, channels] = layout_.shape;
  TensorLayout scales;
  if (spec.scale_kind == ScaleKind::block) {
    scales = arrange(Format::fp32,
                     {outer, heads, slots, (channels + kBlockChannels - 1) / kBlockChannels},
                     Order::bhsd);
    scale_buffer_ = add_buffer(arena, name, scales, tokens_.map().idle_outer);
  } else {
    scales = arrange(Format::fp32, {1, spec.scale_kind == ScaleKind::head ? heads : 1, 1, 1},
                     Order::bhsd);
    fixed_scales_.resize(scales.shape[1]);
    compute_scales(spec);
    scale_buffer_ = arena.add({.name = name,
                               .bytes = fixed_scales_.size() * sizeof(float),
                               .values = fixed_scales_.data()});
  }
  for (size_t i = 0; i < scales.shape.size(); ++i) {
    if (scales.shape[i] == 1) scales.strides[i] = 0;
  }
  scale_layout_ = scales;
}

void TokenTensor::compute_scales(const InputSpec& spec) {
  for (int64_t head = 0; head < std::ssize(fixed_scales_); ++head)
    fixed_scales_[head] = cache_scale(spec, {role_, 0, head, 0, {}}, 0);
}

void TokenTensor::replace_scales(const InputSpec& spec) {
  if (fixed_scales_.empty()) return;
  compute_scales(spec);
  arena_.upload(scale_buffer_, fixed_scales_.data());
}

void TokenTensor::add_to(Call& call, int32_t access, int64_t broadcast_heads) const {
  TensorLayout shown = layout_;
  if (broadcast_heads > 0) {
    shown.shape[1] = broadcast_heads;
    shown.strides[1] = 0;
  }
  call.add_view(name_, shown.format, access, shown.shape, shown.strides,
                {&arena_, buffer_, shown.start * bytes_of(shown.format)});
  if (!scale_layout_) return;
  call.add_view(role_ == Role::k ? "k_scale" : "v_scale", Format::fp32, ATTNDIFF_IN,
                scale_layout_->shape, scale_layout_->strides, {&arena_, scale_buffer_});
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
              .quantise = is_quantised(layout_.format),
              .alteration = alteration,
              .heads = layout_.shape[1],
              .rows = addresses(arena_.pointer(buffer_), layout_),
              .runs = tokens_.runs(),
              .run_count = std::ssize(tokens_.map().runs)};
  if (problem.nan) job.nan = *problem.nan;
  if (scale_layout_ && fixed_scales_.empty())
    job.block_scales = addresses(arena_.pointer(scale_buffer_), *scale_layout_);
  return job;
}

}  // namespace attndiff
