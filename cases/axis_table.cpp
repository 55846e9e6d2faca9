#include <utility>

#include "cases/axis.hpp"

namespace attndiff {
namespace {

using Field = int64_t Case::*;

constexpr double kMostLength = 1 << 26;
constexpr double kMostCount = 1 << 20;

template <typename Enum, typename... Spellings>
Word word(Enum value, Spellings... spellings) {
  return {static_cast<int64_t>(value), {spellings...}};
}

Axis integer(std::string_view name, Field field, Part part, double least, double most,
             std::string_view help, std::vector<Word> words = {}) {
  return {name, field, part, AxisKind::integer, least, most, std::move(words), help};
}

Axis choice(std::string_view name, Field field, Part part, std::string_view help,
            std::vector<Word> words) {
  return {name, field, part, AxisKind::choice, 0, 0, std::move(words), help};
}

Axis flag(std::string_view name, Field field, Part part, std::string_view help) {
  std::vector<Word> words = {word(0, "false", "no", "off", "0"), word(1, "true", "yes", "on", "1")};
  return {name, field, part, AxisKind::flag, 0, 0, std::move(words), help};
}

std::vector<Axis> make_table() {
  const Word same = word(kUnset, "same");
  const Word none = word(kUnset, "none", "null", "off");
  const Word automatic = word(kUnset, "auto", "null", "none");
  const Word fp32 = word(Format::fp32, "fp32", "float32", "f32", "float");
  const Word fp16 = word(Format::fp16, "fp16", "float16", "f16", "half");
  const Word bf16 = word(Format::bf16, "bf16", "bfloat16");
  using enum Part;
  return {
      integer("batch", &Case::batch, problem, 1, kMostCount, "sequences"),
      integer("q_len", &Case::q_len, problem, 1, kMostLength,
              "queries in the longest sequence; same is a prefill", {same}),
      integer("kv_len", &Case::kv_len, problem, 1, kMostLength, "keys in the longest sequence"),
      choice("lengths", &Case::lengths, problem,
             "whether sequences differ in length; auto is ragged in every layout but dense",
             {word(Lengths::automatic, "auto"), word(Lengths::equal, "equal"),
              word(Lengths::ragged, "ragged")}),
      integer("heads", &Case::heads, problem, 1, kMostCount, "query heads"),
      integer("kv_heads", &Case::kv_heads, problem, 1, kMostCount, "key and value heads", {same}),
      integer("head_dim", &Case::head_dim, problem, 2, 1024, "channels in a head"),
      choice("dtype", &Case::dtype, problem, "format of Q and the output", {fp32, fp16, bf16}),
      choice("kv_dtype", &Case::kv_dtype, problem, "format of K and V; must match dtype",
             {same, fp32, fp16, bf16}),
      flag("causal", &Case::causal, problem,
           "hide later keys; the last query lines up with the last key"),
      integer("window", &Case::window, problem, 1, kMostLength,
              "keys visible looking back, the query's own included", {none}),
      flag("sinks", &Case::sinks, problem, "add one logit with no value to each head's softmax"),
      {"scale",
       &Case::scale,
       problem,
       AxisKind::real,
       0.001,
       100,
       {automatic},
       "softmax scale; auto is 1/sqrt(head_dim)"},
      choice("inputs", &Case::inputs, problem, "generator of Q, K and V",
             {word(Generator::normal, "normal"), word(Generator::peaked, "peaked"),
              word(Generator::offset, "offset"), word(Generator::outlier, "outlier"),
              word(Generator::ramp, "ramp"), word(Generator::needle, "needle"),
              word(Generator::telescope, "telescope"),
              word(Generator::telescope_low, "telescope-low")}),
      integer("seed", &Case::seed, problem, 0, 0xFFFFFFFF, "seed of the inputs and ragged lengths"),
      choice("layout", &Case::layout, placement, "how sequences lie in memory",
             {word(Layout::dense, "dense"), word(Layout::right_padded, "right-padded"),
              word(Layout::left_padded, "left-padded"), word(Layout::packed, "packed", "varlen"),
              word(Layout::paged, "paged")}),
      integer("padding", &Case::padding, placement, 0, kMostCount,
              "slots beyond the longest sequence in a padded layout"),
      integer("page_size", &Case::page_size, placement, 1, 256,
              "keys in a page of the paged layout"),
      integer("splits", &Case::splits, execution, 1, 1024, "parts to split the keys into",
              {automatic}),
  };
}

}  // namespace

std::span<const Axis> axis_table() {
  static const std::vector<Axis> table = make_table();
  return table;
}

}  // namespace attndiff
