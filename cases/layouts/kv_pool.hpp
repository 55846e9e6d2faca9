// The forms that engines give a cache.
#pragma once

#include "cases/layouts/tensor_layout.hpp"

namespace attndiff {

/// Rearranges K and V, each of which had its own buffer, as the case's v_in_k, kv_pool, page_gap
/// and kv_tiles say. Returns whether they now share one.
bool pool_keys_and_values(const Case& c, TensorLayout& k, TensorLayout& v);

/// Why no cache can have that form, if none can.
std::optional<CaseFault> find_pool_fault(const Case& c);

/// The same for a cache that an operator writes to.
std::optional<CaseFault> find_written_cache_fault(const Case& c);

}  // namespace attndiff
