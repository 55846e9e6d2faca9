#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cases/inputs/input_spec.hpp"
#include "numeric/formats.hpp"

namespace attndiff {

enum class Operator {
  attention,
  cached_attention,
  indexer,
  top_k,
  sparse_attention,
  sparse_chain,
  merge_states,
  cache_write,
  attention_backward
};
enum class Layout { dense, right_padded, left_padded, packed, paged };
enum class Lengths { automatic, equal, ragged, mixed, with_empty };
enum class Order { automatic, bhsd, bshd, sbhd };
enum class NanIn { none, q, k, v };
enum class Alibi { none, formula, drawn };
enum class Rope { none, half, interleaved };
enum class Refusal {
  none,
  padded_after_past,
  total_is_tokens,
  total_is_capacity,
  past_capacity,
  one_empty,
  longer_than_prompt
};
enum class EmptyParts { none, some, all };
enum class KvPool { separate, stacked, by_page, by_token, by_head };
enum class KvTiles { none, keys, both };
enum class PageIndex { table, csr };
/// Names a list that cases/sequence_lists.hpp keeps.
enum class SequenceList : int64_t { none };
enum class Mode { eager, stream, graph, warmed };

constexpr bool has_own_stream(Mode mode) {
  return mode == Mode::stream || mode == Mode::graph;
}

/// The two kinds of fp8_ds_mla record.
enum class Record { v3_2, v4 };
enum class Fp8Encoding { ocp, fnuz };

/// The count that `same`, `none`, `all` and `auto` stand for.
inline constexpr int64_t kUnset = 0;

// A case has one field for each row of the axis table. Ids leave out the defaults, so those never
// change.

/// All that decides the true output.
struct ProblemAxes {
  Operator op = Operator::attention;
  int64_t batch = 1;
  int64_t q_len = 1;
  int64_t kv_len = 128;
  Lengths lengths = Lengths::automatic;
  SequenceList sequences = SequenceList::none;
  int64_t shared_prefix = kUnset;
  int64_t prefix_sharers = kUnset;
  int64_t common_prefix = kUnset;
  int64_t heads = 4;
  int64_t kv_heads = kUnset;
  int64_t tp = 1;
  int64_t head_dim = 64;
  int64_t v_head_dim = kUnset;
  bool v_in_k = false;
  Format dtype = Format::fp16;
  std::optional<Format> q_dtype;
  std::optional<Format> out_dtype;
  std::optional<Format> kv_dtype;
  ScaleKind kv_scale = ScaleKind::tensor;

  bool causal = true;
  bool top_left = false;
  int64_t window = kUnset;
  int64_t window_right = Mask::kOpen;
  int64_t chunk = kUnset;
  TensorMask::Kind mask = TensorMask::Kind::none;
  std::optional<Format> mask_dtype;
  MaskShape mask_shape = MaskShape::qk;
  bool masked_rows = false;
  bool lowered_rows = false;
  std::optional<double> softcap;
  Alibi alibi = Alibi::none;
  bool sinks = false;
  std::optional<double> scale;
  double dropout = 0;
  bool d_sinks = false;
  bool d_mask = false;

  int64_t chunks = 0;
  int64_t decodes = 0;
  Rope rope = Rope::none;
  int64_t rope_dim = kUnset;
  Refusal refuse = Refusal::none;

  Record record = Record::v3_2;
  int64_t compress_ratio = 1;
  int64_t top_k = 512;
  int64_t index_heads = 64;
  int64_t index_dim = 128;
  Fp8Encoding index_fp8 = Fp8Encoding::ocp;
  Fp8Encoding cache_fp8 = Fp8Encoding::ocp;
  Fp8Encoding window_fp8 = Fp8Encoding::ocp;
  bool holes = false;

  int64_t parts = 2;
  EmptyParts empty_parts = EmptyParts::none;

  Generator inputs = Generator::normal;
  int64_t activations = kUnset;  // the hash of their contents
  NanIn nan = NanIn::none;
  int64_t seed = 0;

  bool operator==(const ProblemAxes&) const = default;
};

/// Where the values lie in memory.
struct PlacementAxes {
  Layout layout = Layout::dense;
  int64_t padding = 5;
  int64_t spare_slots = 0;
  int64_t prompt_window = kUnset;
  int64_t page_size = 16;
  int64_t first_page = 0;
  bool freed_pages = false;
  bool packed_q = false;
  PageIndex page_index = PageIndex::table;
  KvPool kv_pool = KvPool::separate;
  int64_t page_gap = 0;
  KvTiles kv_tiles = KvTiles::none;
  Order q_order = Order::automatic;
  Order k_order = Order::automatic;
  Order v_order = Order::automatic;
  Order out_order = Order::automatic;
  Order d_out_order = Order::automatic;
  Order grad_order = Order::automatic;
  bool fused_qkv = false;
  bool kv_broadcast = false;
  int64_t misalign = 0;
  int64_t row_gap = 0;
  int64_t middle_gap = 0;
  int64_t outer_gap = 0;

  bool operator==(const PlacementAxes&) const = default;
};

/// How the call is made.
struct ExecutionAxes {
  int64_t splits = kUnset;
  bool lse = false;
  bool deterministic = false;
  Mode mode = Mode::eager;

  bool operator==(const ExecutionAxes&) const = default;
};

// NOLINTNEXTLINE(misc-multiple-inheritance): the bases are plain groups of fields.
struct Case : ProblemAxes, PlacementAxes, ExecutionAxes {
  bool operator==(const Case&) const = default;
};

inline bool is_padded(const Case& c) {
  return c.layout == Layout::right_padded || c.layout == Layout::left_padded;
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
  return c.kv_dtype.value_or(c.dtype);
}

/// Those of the longest sequence, once every step on a cache is done.
inline int64_t final_key_count(const Case& c) {
  return c.kv_len + c.chunks * query_length(c) + c.decodes;
}

/// The `lengths` axis with `auto` resolved.
Lengths lengths_of(const Case& c);

/// The case with every axis that is moot put back to its default.
Case normalised(const Case& c);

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
