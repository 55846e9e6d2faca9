#include "cases/axis_rows.hpp"
#include "cases/sparse/sparse_case.hpp"

namespace attndiff {
namespace {

constexpr AxisRows kProblem{Part::problem};
constexpr AxisRows kPlacement{Part::placement};
constexpr AxisRows kExecution{Part::execution};

Word same() {
  return word(kUnset, "same");
}
Word none(int64_t value = kUnset) {
  return word(value, "none", "null", "off");
}
Word automatic() {
  return word(kUnset, "auto", "null", "none");
}

std::vector<Word> float_formats(std::vector<Word> others = {}) {
  others.insert(others.end(), {word(Format::fp32, "fp32", "float32", "f32", "float"),
                               word(Format::fp16, "fp16", "float16", "f16", "half"),
                               word(Format::bf16, "bf16", "bfloat16")});
  return others;
}

std::vector<Word> cache_formats() {
  std::vector<Word> formats = float_formats({same()});
  formats.insert(
      formats.end(),
      {word(Format::int8, "int8"),
       word(Format::e4m3, "fp8-e4m3", "e4m3", "e4m3fn", "fp8-e4m3fn", "float8-e4m3fn"),
       word(Format::e5m2, "fp8-e5m2", "e5m2", "float8-e5m2"),
       word(Format::e4m3_fnuz, "fp8-e4m3-fnuz", "e4m3fnuz", "fp8-e4m3fnuz", "float8-e4m3fnuz"),
       word(Format::e5m2_fnuz, "fp8-e5m2-fnuz", "e5m2fnuz", "fp8-e5m2fnuz", "float8-e5m2fnuz"),
       word(Format::q8_0, "q8_0"), word(Format::q4_0, "q4_0")});
  return formats;
}

std::vector<Axis> shape_axes() {
  return {
      kProblem.choice(
          "operator", &Case::op, kAll, "what is called",
          {word(Operator::attention, "attention"),
           word(Operator::cached_attention, "cached-attention"), word(Operator::indexer, "indexer"),
           word(Operator::top_k, "top-k"), word(Operator::sparse_attention, "sparse-attention"),
           word(Operator::sparse_chain, "sparse-chain")}),
      kProblem.integer("batch", &Case::batch, kAll, 1, kMostCount, "sequences"),
      kProblem.integer("q_len", &Case::q_len, kAll, 1, kMostLength,
                       "queries in the longest sequence; same is a prefill", {same()}),
      kProblem.integer("kv_len", &Case::kv_len, kAll, 1, kMostLength,
                       "keys in the longest sequence, or in its first prompt"),
      kProblem.choice("lengths", &Case::lengths, kAll,
                      "how sequences differ in length; auto is ragged in every layout but dense",
                      {word(Lengths::automatic, "auto"), word(Lengths::equal, "equal"),
                       word(Lengths::ragged, "ragged"), word(Lengths::mixed, "mixed"),
                       word(Lengths::with_empty, "with-empty")}),
      kProblem.integer("shared_prefix", &Case::shared_prefix, kAttention, 1, kMostLength,
                       "leading keys that sequences share; paged, they share the pages", {none()}),
      kProblem.integer("prefix_sharers", &Case::prefix_sharers, kAttention, 2, kMostCount,
                       "how many sequences, from the first, have that prefix",
                       {word(kUnset, "all")}),
      kProblem.integer("heads", &Case::heads, kAll, 1, kMostCount, "query heads"),
      kProblem.integer("kv_heads", &Case::kv_heads, kDense, 1, kMostCount, "key and value heads",
                       {same()}),
      kProblem.integer("tp", &Case::tp, kAll, 1, 1024,
                       "tensor-parallel ranks; the case is one rank's heads"),
      kProblem.integer("head_dim", &Case::head_dim, kDense, 2, 1024, "channels in a head"),
      kProblem.integer("v_head_dim", &Case::v_head_dim, kDense, 2, 1024,
                       "channels in a head of V and the output", {same()}),
      kProblem.choice("dtype", &Case::dtype, kAll, "format of Q and the output", float_formats()),
      kProblem.choice("kv_dtype", &Case::kv_dtype, kDense,
                      "format of K and V: dtype, or a quantised one", cache_formats()),
      kProblem.choice("kv_scale", &Case::kv_scale, kDense,
                      "what one scale of an int8 or fp8 cache covers",
                      {word(ScaleKind::tensor, "tensor", "per-tensor"),
                       word(ScaleKind::head, "head", "per-head"),
                       word(ScaleKind::block, "block", "per-block")}),
  };
}

std::vector<Axis> score_axes() {
  constexpr int64_t kB = TensorMask::kBySequence;
  constexpr int64_t kH = TensorMask::kByHead;
  constexpr int64_t kQ = TensorMask::kByQuery;
  using Kind = TensorMask::Kind;
  return {
      kProblem.flag("causal", &Case::causal, kDense, "hide later keys"),
      kProblem.choice(
          "align", &Case::top_left, kAttention,
          "whether the last query lines up with the last key, or the first with the first",
          {word(0, "bottom-right"), word(1, "top-left")}),
      kProblem.integer("window", &Case::window, kAll, 1, kMostLength,
                       "keys visible looking back, the query's own included", {none()}),
      kProblem.integer("window_right", &Case::window_right, kAttention, 0, kMostLength,
                       "keys visible after the query's own, without causal", {none(Mask::kOpen)}),
      kProblem.integer("chunk", &Case::chunk, kDense, 1, kMostLength,
                       "chunked local attention: a query sees only its own chunk", {none()}),
      kProblem.choice(
          "mask", &Case::mask, kAttention, "a mask tensor, on top of the other masks",
          {none(), word(Kind::boolean, "boolean", "bool"), word(Kind::additive, "additive")}),
      kProblem.choice("mask_dtype", &Case::mask_dtype, kAttention, "format of an additive mask",
                      float_formats({same()})),
      kProblem.choice(
          "mask_shape", &Case::mask_shape, kAttention,
          "the mask's dimensions that are not broadcast",
          {word(0, "k"), word(kB, "bk"), word(kH, "hk"), word(kQ, "qk"), word(kB | kH, "bhk"),
           word(kB | kQ, "bqk"), word(kH | kQ, "hqk"), word(kB | kH | kQ, "bhqk")}),
      kProblem.flag("masked_rows", &Case::masked_rows, kAttention,
                    "the mask hides every key from one row in three"),
      kProblem.real("softcap", &Case::softcap, kDense, 0.1, 1000,
                    "c, where a score s becomes c tanh(s / c)", none()),
      kProblem.flag(
          "alibi", &Case::alibi, kDense,
          "subtract a slope times the distance to the key; true takes the usual formula's",
          {word(Alibi::drawn, "drawn")}),
      kProblem.flag("sinks", &Case::sinks, kAll,
                    "add one logit with no value to each head's softmax"),
      kProblem.real("scale", &Case::scale, kAll, 0.001, 100,
                    "softmax scale; auto is 1/sqrt(head_dim)", automatic()),
  };
}

std::vector<Axis> step_axes() {
  return {
      kProblem.integer("chunks", &Case::chunks, kCached, 0, 16,
                       "steps of q_len tokens after the prompt"),
      kProblem.integer("decodes", &Case::decodes, kCached, 0, 16, "steps of one token after those"),
      kProblem.choice(
          "rope", &Case::rope, kCached, "how RoPE inside the operator pairs channels",
          {none(), word(Rope::half, "half", "neox"), word(Rope::interleaved, "interleaved")}),
      kProblem.integer("rope_dim", &Case::rope_dim, kCached, 2, 1024,
                       "leading channels that RoPE rotates", {same()}),
      kProblem.choice("refuse", &Case::refuse, kCached, "add an invalid step that must be refused",
                      {none(), word(Refusal::padded_after_past, "padded-after-past"),
                       word(Refusal::total_is_tokens, "total-is-tokens"),
                       word(Refusal::total_is_capacity, "total-is-capacity"),
                       word(Refusal::past_capacity, "past-capacity")}),
  };
}

std::vector<Axis> input_axes() {
  return {
      kProblem.choice(
          "inputs", &Case::inputs, kAll, "generator of Q, K and V",
          {word(Generator::normal, "normal"), word(Generator::peaked, "peaked"),
           word(Generator::offset, "offset"), word(Generator::outlier, "outlier"),
           word(Generator::ramp, "ramp"), word(Generator::needle, "needle"),
           word(Generator::telescope, "telescope"), word(Generator::telescope_low, "telescope-low"),
           word(Generator::wide, "wide"), word(Generator::steep, "steep"),
           word(Generator::long_tail, "long-tail")}),
      kProblem.file("activations", &Case::activations, kDense,
                    "stored Q, K and V, in place of a generator's", none()),
      kProblem.choice("nan", &Case::nan, kAttention,
                      "put one NaN in this input; it must reach the rows that read it",
                      {none(), word(NanIn::q, "q"), word(NanIn::k, "k"), word(NanIn::v, "v")}),
      kProblem.integer("seed", &Case::seed, kAll, 0, 0xFFFFFFFF,
                       "seed of the inputs and ragged lengths"),
  };
}

std::vector<Axis> placement_axes() {
  const std::vector<Word> orders = {automatic(), word(Order::bhsd, "bhsd", "hnd"),
                                    word(Order::bshd, "bshd", "nhd")};
  return {
      kPlacement.choice("layout", &Case::layout, kAll, "how sequences lie in memory",
                        {word(Layout::dense, "dense"), word(Layout::right_padded, "right-padded"),
                         word(Layout::left_padded, "left-padded"),
                         word(Layout::packed, "packed", "varlen"), word(Layout::paged, "paged")}),
      kPlacement.integer("padding", &Case::padding, kDense, 0, kMostCount,
                         "slots beyond the longest sequence in a padded layout or a cache"),
      kPlacement.integer("prompt_window", &Case::prompt_window, kCached, 1, kMostLength,
                         "rows that the first prompt is padded to", {none()}),
      kPlacement.integer("page_size", &Case::page_size, kAll, 1, 256,
                         "keys in a page of the paged layout"),
      kPlacement.integer("first_page", &Case::first_page, kAll, 0, 1 << 29,
                         "unused pages at the start of the pool"),
      kPlacement.choice("q_order", &Case::q_order, kDense,
                        "order of Q's dimensions; auto is bshd if packed, else bhsd", orders),
      kPlacement.choice("k_order", &Case::k_order, kDense,
                        "order of K's dimensions; auto is bshd if packed or paged, else bhsd",
                        orders),
      kPlacement.choice("v_order", &Case::v_order, kDense,
                        "order of V's dimensions; auto is as for K", orders),
      kPlacement.choice("out_order", &Case::out_order, kDense,
                        "order of the output's dimensions; auto is as for Q", orders),
      kPlacement.flag("fused_qkv", &Case::fused_qkv, kAttention,
                      "Q, K and V are views of one buffer"),
      kPlacement.flag("kv_broadcast", &Case::kv_broadcast, kAttention,
                      "show one KV head as many, with stride 0"),
      kPlacement.integer("misalign", &Case::misalign, kDense, 0, 63,
                         "elements by which tensors start past a boundary"),
      kPlacement.integer("row_gap", &Case::row_gap, kDense, 0, kMostCount,
                         "unused elements after each row of Q, K, V and the output"),
  };
}

std::vector<Axis> execution_axes() {
  return {
      kExecution.integer("splits", &Case::splits, kAll, 1, 1024, "parts to split the keys into",
                         {automatic()}),
      kExecution.flag("lse", &Case::lse, kAll, "ask for the log-sum-exp too, and check it"),
      kExecution.choice(
          "mode", &Case::mode, kAttention,
          "default stream, another stream, or a graph replayed with new inputs and lengths",
          {word(Mode::eager, "eager"), word(Mode::stream, "stream"), word(Mode::graph, "graph")}),
  };
}

}  // namespace

std::span<const Axis> axis_table() {
  static const std::vector<Axis> table = [] {
    std::vector<Axis> all;
    for (const auto group : {shape_axes, score_axes, step_axes, sparse_axis_rows, input_axes,
                             placement_axes, execution_axes}) {
      for (Axis& axis : group()) all.push_back(std::move(axis));
    }
    return all;
  }();
  return table;
}

}  // namespace attndiff
