#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cases/inputs/input_spec.hpp"
#include "cases/sparse/sparse_axes.hpp"
#include "numeric/formats.hpp"

namespace attndiff {

enum class Operator { attention, cached_attention, indexer, top_k, sparse_attention, sparse_chain };
enum class Layout { dense, right_padded, left_padded, packed, paged };
enum class Lengths { automatic, equal, ragged, mixed, with_empty };
enum class Order { automatic, bhsd, bshd };
enum class NanIn { none, q, k, v };
enum class Alibi { none, formula, drawn };
enum class Rope { none, half, interleaved };
enum class Refusal { none, padded_after_past, total_is_tokens, total_is_capacity, past_capacity };
enum class Mode { eager, stream, graph };

/// What `same`, `none` and `auto` are stored as.
inline constexpr int64_t kUnset = 0;

/// One value for each axis of the axis table. Ids leave out the defaults, so these never change.
/// An axis whose values are an enum's has the first as its default, unless another is given.
struct Case : SparseAxes {
  int64_t op = 0;
  int64_t batch = 1;
  int64_t q_len = 1;
  int64_t kv_len = 128;
  int64_t lengths = 0;
  int64_t shared_prefix = kUnset;
  int64_t prefix_sharers = kUnset;
  int64_t heads = 4;
  int64_t kv_heads = kUnset;
  int64_t tp = 1;
  int64_t head_dim = 64;
  int64_t v_head_dim = kUnset;
  int64_t dtype = static_cast<int64_t>(Format::fp16);
  int64_t kv_dtype = kUnset;
  int64_t kv_scale = 0;

  int64_t causal = 1;
  int64_t top_left = 0;
  int64_t window = kUnset;
  int64_t window_right = Mask::kOpen;
  int64_t chunk = kUnset;
  int64_t mask = 0;
  int64_t mask_dtype = kUnset;
  int64_t mask_shape = TensorMask::kByQuery;
  int64_t masked_rows = 0;
  int64_t softcap = kUnset;  // the bits of a double
  int64_t alibi = 0;
  int64_t sinks = 0;
  int64_t scale = kUnset;  // likewise

  int64_t chunks = 0;
  int64_t decodes = 0;
  int64_t rope = 0;
  int64_t rope_dim = kUnset;
  int64_t refuse = 0;

  int64_t inputs = 0;
  int64_t activations = kUnset;  // the hash of their contents
  int64_t nan = 0;
  int64_t seed = 0;

  int64_t layout = 0;
  int64_t padding = 5;
  int64_t prompt_window = kUnset;
  int64_t page_size = 16;
  int64_t first_page = 0;
  int64_t q_order = 0;
  int64_t k_order = 0;
  int64_t v_order = 0;
  int64_t out_order = 0;
  int64_t fused_qkv = 0;
  int64_t kv_broadcast = 0;
  int64_t misalign = 0;
  int64_t row_gap = 0;

  int64_t splits = kUnset;
  int64_t lse = 0;
  int64_t mode = 0;

  bool operator==(const Case&) const = default;
};

/// Whether an axis holds one of an enum's values: `holds(c.layout, Layout::paged)`.
template <typename Enum>
constexpr bool holds(int64_t field, Enum value) {
  return field == static_cast<int64_t>(value);
}

inline bool is_sparse(const Case& c) {
  return static_cast<Operator>(c.op) >= Operator::indexer;
}

inline bool is_padded(const Case& c) {
  return holds(c.layout, Layout::right_padded) || holds(c.layout, Layout::left_padded);
}

inline int64_t query_length(const Case& c) {
  return c.q_len == kUnset ? c.kv_len : c.q_len;
}

/// Of the whole model, before `tp` shares the heads out.
inline int64_t kv_head_count(const Case& c) {
  return c.kv_heads == kUnset ? c.heads : c.kv_heads;
}

inline int64_t heads_on_rank(const Case& c) {
  return c.heads / c.tp;
}

/// With fewer KV heads than ranks, each rank holds a copy of one.
inline int64_t kv_heads_on_rank(const Case& c) {
  return (kv_head_count(c) + c.tp - 1) / c.tp;
}

inline int64_t value_head_dim(const Case& c) {
  return c.v_head_dim == kUnset ? c.head_dim : c.v_head_dim;
}

inline Format kv_format(const Case& c) {
  return static_cast<Format>(c.kv_dtype == kUnset ? c.dtype : c.kv_dtype);
}

/// The `lengths` axis with `auto` resolved.
Lengths lengths_of(const Case& c);

/// The case with every axis that has no effect put back to its default.
Case normalised(Case c);

/// The non-default axes, as "kv_len=4096 dtype=bf16". It parses back to the same case.
std::string case_text(const Case& c);
Case parse_case(std::string_view text);

/// A hash of case_text(), less the path of any activations.
uint64_t case_id(const Case& c);

/// Equal for cases that differ only in placement and execution, and so have the same true output.
uint64_t problem_id(const Case& c);

struct CaseFault {
  std::vector<std::string_view> axes;  // those involved, the likeliest culprit first
  std::string cause;
};

/// Why the case is impossible or past a limit, if it is. Throws InputError if its activations
/// cannot be read.
std::optional<CaseFault> find_fault(const Case& c);

}  // namespace attndiff
