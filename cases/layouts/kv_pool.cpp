#include "cases/layouts/kv_pool.hpp"

#include <algorithm>

namespace attndiff {
namespace {

/// The elements in a tile's run.
int64_t run_of(Format format) {
  return 16 / bytes_of(format);
}

void cut_into_tiles(KvTiles tiles, TensorLayout& k, TensorLayout& v) {
  const auto [pages, heads, slots, channels] = k.shape;
  k.channel_run = run_of(k.format);
  k.strides = {heads * slots * channels, slots * channels, k.channel_run, slots * k.channel_run};
  v.slot_run = tiles == KvTiles::both ? run_of(v.format) : slots;
  v.strides = {heads * slots * v.shape[3], slots * v.shape[3], v.slot_run * v.shape[3], v.slot_run};
}

}  // namespace

bool pool_keys_and_values(const Case& c, TensorLayout& k, TensorLayout& v) {
  if (c.kv_tiles != KvTiles::none) cut_into_tiles(c.kv_tiles, k, v);
  if (c.kv_pool == KvPool::by_page) {
    v.start += k.strides[0];
    k.strides[0] = v.strides[0] = k.strides[0] + v.strides[0];
  }
  if (c.kv_pool == KvPool::by_token) {
    v.start += k.strides[2];
    k.strides[2] = v.strides[2] = k.strides[2] + v.strides[2];
    k.strides[0] = v.strides[0] = k.shape[2] * k.strides[2];
  }
  if (c.kv_pool == KvPool::by_head) {
    const int64_t row = k.shape[3] + c.row_gap;
    v.start += k.shape[3];
    for (size_t i = 0; i < 3; ++i)
      v.strides[i] = k.strides[i] = k.strides[i] / row * (row + v.shape[3]);
  }
  if (c.v_in_k) v.strides = k.strides;
  const int64_t start = k.start;
  for (TensorLayout* tensor : {&k, &v}) {
    tensor->strides[0] += c.page_gap;
    tensor->buffer_elements =
        start + std::max(tensor->shape[0] * tensor->strides[0],
                         tensor->is_tiled() ? 0 : tensor->shape[2] * tensor->strides[2]);
  }
  if (c.kv_pool == KvPool::stacked) {
    v.start = k.buffer_elements;
    k.buffer_elements = v.buffer_elements = v.start + v.shape[0] * v.strides[0];
  }
  return c.v_in_k || c.kv_pool != KvPool::separate;
}

std::optional<CaseFault> find_pool_fault(const Case& c) {
  const Format format = kv_format(c);
  const bool is_within_page = c.kv_pool == KvPool::by_token || c.kv_pool == KvPool::by_head;
  if (is_in_blocks(format) && (is_within_page || c.kv_tiles != KvTiles::none)) {
    return CaseFault{{"kv_dtype", "kv_pool", "kv_tiles"},
                     "a format in blocks has no tiles, and shares no page between K and V"};
  }
  if (c.kv_tiles == KvTiles::none) return std::nullopt;
  if (is_within_page || c.row_gap != 0 || c.kv_broadcast) {
    return CaseFault{{"kv_tiles", "kv_pool", "row_gap", "kv_broadcast"},
                     "a page of tiles is all K or all V, with no gaps and no broadcast"};
  }
  const int64_t run = run_of(format);
  if (c.head_dim % run == 0 && (c.kv_tiles != KvTiles::both || c.page_size % run == 0))
    return std::nullopt;
  return CaseFault{{"kv_tiles", "head_dim", "page_size"},
                   "kv_tiles needs a head size, and with `both` a page size, that " +
                       std::to_string(run) + " divides"};
}

std::optional<CaseFault> find_written_cache_fault(const Case& c) {
  if (!is_in_blocks(kv_format(c)) && c.kv_scale <= ScaleKind::head) return std::nullopt;
  return CaseFault{{"kv_scale", "kv_dtype"},
                   "a cache that is appended to has scales for the tensor or for each head"};
}

}  // namespace attndiff
