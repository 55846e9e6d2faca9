#include "harness/worker/dense/token_tensor.hpp"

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

}  // namespace

DeviceMap::DeviceMap(TokenMap map, Arena& arena)
    : map_(std::move(map)),
      arena_(arena),
      buffer_(arena.add({.name = "a buffer of the harness",
                         .bytes = map_.runs.size() * sizeof(TokenRun),
                         .values = map_.runs.data()})) {}

void DeviceMap::replace(TokenMap map) {
  map_ = std::move(map);
  arena_.upload(buffer_, map_.runs.data());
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
    for (int64_t head = 0; head < scales.shape[1]; ++head)
      fixed_scales_.push_back(cache_scale(spec, {role_, 0, head, 0, {}}, 0));
    scale_buffer_ = arena.add({.name = name,
                               .bytes = fixed_scales_.size() * sizeof(float),
                               .values = fixed_scales_.data()});
  }
  for (size_t i = 0; i < scales.shape.size(); ++i) {
    if (scales.shape[i] == 1) scales.strides[i] = 0;
  }
  scale_layout_ = scales;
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
