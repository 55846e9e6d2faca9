#include "cases/layouts/strides.hpp"

#include <algorithm>

#include "cases/axis.hpp"

namespace attndiff {

std::optional<CaseFault> find_strides_fault(const Case& c) {
  const bool has_pages = !axis_of(field_of<&Case::page_size>).is_moot(c);
  if (has_pages && (c.k_order == Order::sbhd || c.v_order == Order::sbhd))
    return CaseFault{{"k_order", "v_order", "layout"}, "a page lies in one piece, so not in sbhd"};
  const auto kinds = std::ranges::count_if(gaps_of(c, 1), [](int64_t gap) { return gap != 0; });
  if (kinds > 1)
    return CaseFault{{"row_gap", "middle_gap", "outer_gap"}, "a case has only one of these gaps"};
  if (c.fused_qkv && kinds > 0) {
    return CaseFault{{"row_gap", "middle_gap", "outer_gap", "fused_qkv"},
                     "a fused QKV buffer has no gaps between rows"};
  }
  const bool is_pooled = c.kv_pool != KvPool::separate || c.kv_tiles != KvTiles::none;
  if (is_pooled && c.middle_gap + c.outer_gap > 0) {
    return CaseFault{{"middle_gap", "outer_gap", "kv_pool", "kv_tiles"},
                     "a shared pool and tiles take page_gap in place of these gaps"};
  }
  return std::nullopt;
}

}  // namespace attndiff
