#include "cases/attention/attention_case.hpp"

namespace attndiff {

std::optional<CaseFault> find_attention_fault(const Case& c) {
  if (lengths_of(c) != Lengths::equal && c.layout == Layout::dense) {
    return CaseFault{{"lengths", "layout"}, "the dense layout can hold only equal lengths"};
  }
  if (c.fused_qkv && c.layout == Layout::paged) {
    return CaseFault{{"fused_qkv", "layout"}, "a paged cache cannot be part of a fused QKV buffer"};
  }
  if (c.fused_qkv && c.row_gap != 0) {
    return CaseFault{{"row_gap", "fused_qkv"}, "a fused QKV buffer has no gaps between rows"};
  }
  if (c.nan != NanIn::none && c.shared_prefix != kUnset) {
    return CaseFault{{"nan", "shared_prefix"}, "nan cannot be combined with shared_prefix"};
  }
  return std::nullopt;
}

double attention_cost(const Case& c) {
  return softmax_cost(c, query_length(c), 1);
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
