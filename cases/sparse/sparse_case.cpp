#include "cases/sparse/sparse_case.hpp"

#include <algorithm>

#include "cases/axis_rows.hpp"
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
  if (!holds(c.op, Operator::sparse_attention) &&
      (c.compress_ratio == kUnset || c.top_k == kUnset)) {
    return CaseFault{
        {c.top_k == kUnset ? "top_k" : "compress_ratio", "operator"},
        "a layer with compress_ratio: none or top_k: all has only the operator sparse-attention"};
  }
  if (c.compress_ratio == kUnset && c.window == kUnset) {
    return CaseFault{{"compress_ratio", "window"}, "compress_ratio: none needs a window"};
  }
  if (c.index_dim % 4 != 0) return CaseFault{{"index_dim"}, "index_dim must be a multiple of 4"};
  return std::nullopt;
}

Fault inputs_fault(const Case& c) {
  using enum Generator;
  std::vector<Generator> known = {normal, telescope};
  if (holds(c.op, Operator::top_k)) known.insert(known.end(), {offset, ramp});
  if (stages_of(c).attention) known.insert(known.end(), {peaked, telescope_low});
  if (std::ranges::count(known, static_cast<Generator>(c.inputs)) > 0) return std::nullopt;
  std::vector<std::string> names;
  for (const Generator generator : known)
    names.push_back(value_text(axis_named("inputs"), static_cast<int64_t>(generator)));
  return CaseFault{{"inputs", "operator"},
                   "the operator " + value_text(axis_named("operator"), c.op) +
                       " takes the inputs " + join(names, ", ")};
}

Fault size_fault(const Case& c) {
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

std::vector<Axis> sparse_axis_rows() {
  constexpr AxisRows kRows{Part::problem};
  const std::vector<Word> encodings = {
      word(Fp8Encoding::ocp, "ocp", "e4m3", "fp8-e4m3"),
      word(Fp8Encoding::fnuz, "fnuz", "e4m3fnuz", "fp8-e4m3-fnuz")};
  return {
      kRows.choice("record", &Case::record, kSparse,
                   "fp8_ds_mla record: 656 bytes as in DeepSeek V3.2, or 584 as in V4",
                   {word(Record::v3_2, "v3.2"), word(Record::v4, "v4")}),
      kRows.integer("compress_ratio", &Case::compress_ratio, kSparse, 1, 1024,
                    "tokens to a row of the cache; none leaves only the window",
                    {word(kUnset, "none", "null")}),
      kRows.integer("top_k", &Case::top_k, kSparse, 1, kMostCount, "rows that a query selects",
                    {word(kUnset, "all")}),
      kRows.integer("index_heads", &Case::index_heads, kSparse, 1, 256,
                    "heads of the indexer; tp does not divide them"),
      kRows.integer("index_dim", &Case::index_dim, kSparse, 4, 512,
                    "channels in a head of the indexer"),
      kRows.choice("index_fp8", &Case::index_fp8, kSparse,
                   "e4m3 encoding of the indexer's queries and keys", encodings),
      kRows.choice("cache_fp8", &Case::cache_fp8, kSparse,
                   "e4m3 encoding of the cache that rows are selected from", encodings),
      kRows.choice("window_fp8", &Case::window_fp8, kSparse, "e4m3 encoding of the window's cache",
                   encodings),
      kRows.flag("holes", &Case::holes, kSparse,
                 "lists of indices have -1 before and among their rows"),
  };
}

void normalise_sparse(Case& c) {
  const Case defaults;
  const auto idle_if = [&](bool condition, auto... fields) {
    if (condition) ((c.*fields = defaults.*fields), ...);
  };
  const Stages stages = stages_of(c);
  idle_if(!stages.indexer, &Case::index_heads, &Case::index_dim, &Case::index_fp8);
  idle_if(holds(c.op, Operator::indexer) && c.top_k != kUnset, &Case::top_k);
  idle_if(holds(c.op, Operator::top_k), &Case::splits, &Case::page_size, &Case::first_page);
  idle_if(!stages.attention, &Case::heads, &Case::tp, &Case::dtype, &Case::window, &Case::sinks,
          &Case::scale, &Case::lse, &Case::record, &Case::cache_fp8);
  idle_if(!stages.attention && !holds(c.layout, Layout::paged), &Case::page_size,
          &Case::first_page);
  idle_if(c.window == kUnset, &Case::window_fp8);
  idle_if(c.compress_ratio == kUnset, &Case::top_k, &Case::cache_fp8, &Case::holes);
  idle_if(!holds(c.op, Operator::sparse_attention), &Case::holes);
}

std::optional<CaseFault> find_sparse_fault(const Case& c) {
  for (const auto check : {stage_fault, inputs_fault, size_fault}) {
    if (Fault fault = check(c)) return fault;
  }
  return std::nullopt;
}

std::optional<int64_t> compressed_rows(const Case& c, const Axis& axis, int64_t tokens) {
  if (!is_sparse(c) || c.compress_ratio <= 1 || axis.field != &Case::kv_len) return std::nullopt;
  return tokens / c.compress_ratio;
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

}  // namespace attndiff
