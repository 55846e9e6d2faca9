#include "cases/attention/attention_case.hpp"

#include <algorithm>

#include "cases/attention/dropout_case.hpp"
#include "cases/sequence_lengths.hpp"

namespace attndiff {

namespace {

/// Those that keep their meaning when Q is rounded to fp8, or when K is also V.
constexpr std::array kPlainGenerators = {Generator::normal, Generator::peaked, Generator::telescope,
                                         Generator::telescope_low};

std::optional<CaseFault> find_plain_inputs_fault(const Case& c, std::string_view axis) {
  if (c.nan == NanIn::none && !c.fused_qkv && std::ranges::count(kPlainGenerators, c.inputs) > 0)
    return std::nullopt;
  return CaseFault{{axis, "inputs", "nan", "fused_qkv"},
                   std::string(axis) +
                       " takes the inputs normal, peaked, telescope and telescope-low, with no "
                       "nan or fused_qkv"};
}

std::optional<CaseFault> find_latent_fault(const Case& c) {
  if (c.head_dim < value_head_dim(c) + 2)
    return CaseFault{{"v_in_k", "v_head_dim"}, "v_in_k needs a v_head_dim of at most head_dim - 2"};
  const Format format = kv_format(c);
  if (!can_hold_nan(format) || c.kv_scale == ScaleKind::block || c.kv_tiles != KvTiles::none) {
    return CaseFault{{"v_in_k", "kv_dtype", "kv_scale", "kv_tiles"},
                     "v_in_k takes a floating-point or fp8 cache, with no tiles or block scales"};
  }
  return find_plain_inputs_fault(c, "v_in_k");
}

std::optional<CaseFault> find_tree_fault(const Case& c) {
  constexpr int64_t kMostDrafts = 1024;
  if (!c.causal || c.top_left || c.window != kUnset || c.chunk != kUnset ||
      c.alibi != Alibi::none) {
    return CaseFault{{"mask", "causal", "align", "window", "chunk", "alibi"},
                     "mask: tree needs causal, and no other option that goes by position"};
  }
  const auto has_keys_for_all = [](SequenceLengths lengths) { return lengths.q <= lengths.kv; };
  if (query_length(c) <= kMostDrafts && std::ranges::all_of(sequence_lengths(c), has_keys_for_all))
    return std::nullopt;
  return CaseFault{{"mask", "q_len", "kv_len", "lengths", "sequences"},
                   "mask: tree takes at most 1,024 queries, and no more than a sequence has keys"};
}

}  // namespace

std::optional<CaseFault> find_attention_fault(const Case& c) {
  if (lengths_of(c) != Lengths::equal && c.layout == Layout::dense) {
    return CaseFault{{"lengths", "layout"}, "the dense layout can hold only equal lengths"};
  }
  if (c.fused_qkv && c.layout == Layout::paged) {
    return CaseFault{{"fused_qkv", "layout"}, "a paged cache cannot be part of a fused QKV buffer"};
  }
  if (c.nan != NanIn::none && c.shared_prefix != kUnset) {
    return CaseFault{{"nan", "shared_prefix"}, "nan cannot be combined with shared_prefix"};
  }
  if (c.out_dtype && (value_head_dim(c) % 2 != 0 || c.misalign % 2 != 0 || c.row_gap % 2 != 0)) {
    return CaseFault{{"out_dtype", "v_head_dim", "head_dim", "misalign", "row_gap"},
                     "an fp8 output needs an even head size, misalign and row_gap"};
  }
  std::optional<CaseFault> fault = find_dropout_fault(c);
  if (!fault && c.v_in_k) fault = find_latent_fault(c);
  if (!fault && c.q_dtype) fault = find_plain_inputs_fault(c, "q_dtype");
  if (!fault && c.out_dtype) fault = find_plain_inputs_fault(c, "out_dtype");
  return !fault && c.mask == TensorMask::Kind::tree ? find_tree_fault(c) : fault;
}

double attention_cost(const Case& c) {
  return softmax_cost(c, query_length(c), 1) * dropout_cost_factor(c);
}

NaiveElements attention_elements(const Case& c) {
  return softmax_elements(c, query_length(c));
}

std::vector<Extent> attention_extents(const Case& c) {
  std::vector<Extent> extents;
  const auto add = [&](std::string_view name, double rows, int64_t channels, Format format) {
    extents.push_back(
        {name, rows * static_cast<double>(channels),
         rows * static_cast<double>(elements_in_row(format, channels) * bytes_of(format))});
  };
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const int64_t padding = is_padded(c) ? c.padding : 0;
  const double keys = real(c.kv_len + padding);
  const double queries = real(query_length(c));
  const double heads = real(heads_on_rank(c));
  const double kv_heads = real(kv_heads_on_rank(c));
  add("one head of K", keys, c.head_dim, kv_format(c));
  add("one sequence of K", keys * kv_heads, c.head_dim, kv_format(c));
  if (queries > 1) add("one head's fp32 score matrix", queries, c.kv_len, Format::fp32);
  if (lengths_of(c) != Lengths::equal && !is_padded(c)) return extents;

  double slots = real(c.batch) * keys;
  if (c.layout == Layout::paged)
    slots = real((c.first_page + c.batch * ((c.kv_len - 1) / c.page_size + 1)) * c.page_size);
  add("the fp32 score tensor", real(c.batch) * heads * queries, c.kv_len, Format::fp32);
  if (!is_padded(c)) {
    add("the output", real(c.batch) * heads * queries, value_head_dim(c), c.dtype);
    add("Q", real(c.batch) * heads * queries, c.head_dim, c.dtype);
  }
  add("V", slots * kv_heads, value_head_dim(c), kv_format(c));
  add("K", slots * kv_heads, c.head_dim, kv_format(c));
  return extents;
}

std::vector<Problem> attention_problems(const Case& c) {
  return {softmax_problem(c)};
}

}  // namespace attndiff
