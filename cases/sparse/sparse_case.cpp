#include "cases/sparse/sparse_case.hpp"

#include <algorithm>

#include "cases/sparse/sparse_problem.hpp"
#include "cases/text.hpp"

namespace attndiff {
namespace {

using Fault = std::optional<CaseFault>;

constexpr int64_t kMostQueries = int64_t{1} << 22;
constexpr int64_t kMostSlots = (int64_t{1} << 31) - 1;

Fault stage_fault(const Case& c) {
  if (is_padded(c)) {
    return CaseFault{{"layout", "operator"},
                     "the sparse operators take the layouts dense, packed and paged"};
  }
  if (c.op != Operator::sparse_attention && (c.compress_ratio == kUnset || c.top_k == kUnset)) {
    return CaseFault{
        {c.top_k == kUnset ? "top_k" : "compress_ratio", "operator"},
        "a layer with compress_ratio: none or top_k: all has only the operator sparse-attention"};
  }
  if (c.compress_ratio == kUnset && c.window == kUnset) {
    return CaseFault{{"compress_ratio", "window"}, "compress_ratio: none needs a window"};
  }
  if (c.window > kMostQueries) {
    return CaseFault{{"window"},
                     "a window is a list of at most " + counted(kMostQueries, "key") + " here"};
  }
  if (c.index_dim % 4 != 0) return CaseFault{{"index_dim"}, "index_dim must be a multiple of 4"};
  return std::nullopt;
}

Fault inputs_fault(const Case& c) {
  using enum Generator;
  std::vector<Generator> known = {normal, telescope};
  if (c.op == Operator::top_k) known.insert(known.end(), {offset, ramp});
  if (stages_of(c).attention) known.insert(known.end(), {peaked, telescope_low});
  return find_inputs_fault(c, known);
}

Fault sparse_size_fault(const Case& c) {
  if (c.batch * query_length(c) > kMostQueries) {
    return CaseFault{
        {"q_len", "kv_len", "batch"},
        "batch x q_len is past the sparse operators' limit of " + counted(kMostQueries, "token")};
  }
  if ((c.first_page + 1 + c.batch) * c.page_size + c.batch * c.kv_len > kMostSlots) {
    return CaseFault{{"first_page", "page_size"}, "a slot's index would not fit in int32"};
  }
  return std::nullopt;
}

}  // namespace

std::optional<CaseFault> find_sparse_fault(const Case& c) {
  for (const auto check : {stage_fault, inputs_fault, sparse_size_fault}) {
    if (Fault fault = check(c)) return fault;
  }
  return std::nullopt;
}

double sparse_cost(const Case& c) {
  const Stages stages = stages_of(c);
  const int64_t rows = c.compress_ratio == kUnset ? 0 : c.kv_len / c.compress_ratio;
  const int64_t entries = c.window + (c.top_k == kUnset            ? rows
                                      : c.compress_ratio == kUnset ? 0
                                                                   : c.top_k);
  // Generating a record costs as much as some 16 heads reading it do.
  const int64_t per_query = (stages.indexer ? rows * c.index_heads * c.index_dim : 0) +
                            (stages.top_k ? 256 * (rows + 2048) : 0) +
                            (stages.attention ? entries * 1024 * (heads_on_rank(c) + 16) : 0);
  const int64_t cache_bytes =
      (stages.attention ? rows * 656 : 0) + c.first_page * c.page_size * 656;
  // Products count for a quarter, so that a quick run has room for every stage past 4,096 tokens.
  const double work = static_cast<double>(query_length(c)) * static_cast<double>(per_query) +
                      4 * static_cast<double>(cache_bytes);
  return static_cast<double>(c.batch) * work / 4;
}

Work sparse_work(const Case& c) {
  return {sparse_cost(c), static_cast<double>(c.kv_len), 1};
}

NaiveElements sparse_elements(const Case& c) {
  constexpr double kRecordChannels = 656;
  const NaiveElements dense = softmax_elements(c, query_length(c));
  const auto heads = static_cast<double>(heads_on_rank(c));
  const double rows = dense.tensors / heads / static_cast<double>(2 * c.head_dim);
  // The indexer's scores, and a copy of the records that each query may select.
  const double width = static_cast<double>(c.index_heads) + kRecordChannels;
  return {
      dense.scores * (1 + width / heads),
      dense.tensors + rows * (heads * kRecordChannels + width * static_cast<double>(c.index_dim))};
}

}  // namespace attndiff
