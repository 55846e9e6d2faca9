#include <algorithm>
#include <array>
#include <set>

#include "cases/input_error.hpp"
#include "cases/suite/quick_part.hpp"
#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

using Texts = std::vector<std::string>;

std::vector<Case> cases_of(const std::string& yaml, const Texts& overrides = {}) {
  Suite suite = read_suite(parse_yaml(yaml, "s.yaml"),
                           read_models(parse_yaml("big: {heads: 64, kv_heads: 8}", "m.yaml")));
  for (const std::string& assignment : overrides) override_axis(suite, assignment);
  return expand(suite).unpacked();
}

Texts texts_of(const std::string& yaml, const Texts& overrides = {}) {
  Texts texts;
  for (const Case& c : cases_of(yaml, overrides)) texts.push_back(case_text(c));
  return texts;
}

std::string error_of(const std::string& yaml, const Texts& overrides = {}) {
  try {
    cases_of(yaml, overrides);
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

TEST_CASE("a matrix is the product of its axes, with normal and telescope inputs by default") {
  CHECK(texts_of("matrices: [{kv_len: [1, 2], dtype: bf16}]") ==
        Texts{"kv_len=1 dtype=bf16", "kv_len=1 dtype=bf16 inputs=telescope", "kv_len=2 dtype=bf16",
              "kv_len=2 dtype=bf16 inputs=telescope"});
}

TEST_CASE("pairwise coverage holds every allowed pair of values, in far fewer cases") {
  const std::string axes =
      "kv_len: [1, 2, 3, 4], head_dim: [32, 64, 96], dtype: [fp32, fp16, bf16], "
      "heads: [2, 4, 8], inputs: [normal, telescope], exclude: [{dtype: fp32, head_dim: 96}]";
  const auto pairs_in = [](const std::vector<Case>& cases) {
    std::set<std::array<int64_t, 4>> pairs;
    for (const Case& c : cases) {
      const std::array values = {c.kv_len, c.head_dim, axis_value(c.dtype), c.heads,
                                 axis_value(c.inputs)};
      for (int64_t i = 0; i < 5; ++i) {
        for (int64_t j = 0; j < i; ++j) pairs.insert({i, values[i], j, values[j]});
      }
    }
    return pairs;
  };
  const std::vector<Case> some = cases_of("matrices: [{coverage: pairwise, " + axes + "}]");
  CHECK(pairs_in(some) == pairs_in(cases_of("matrices: [{" + axes + "}]")));
  CHECK(some.size() <= 20);
}

TEST_CASE("a sample follows its seed, and a larger one holds the smaller") {
  const auto sample = [](const std::string& keys) {
    const Texts texts = texts_of("matrices: [{kv_len: 1..1M, batch: 1..64, " + keys + "}]");
    return std::set(texts.begin(), texts.end());
  };
  CHECK(sample("sample: 30, inputs: normal").size() == 30);
  CHECK(sample("sample: 30").size() == 60);
  CHECK(std::ranges::includes(sample("sample: 50"), sample("sample: 30")));
  CHECK(sample("sample: 30, sample_seed: 1") != sample("sample: 30"));
}

TEST_CASE("a serving case that cannot be built is refused with its line and cause") {
  const auto [axes, cause] = GENERATE(table<std::string, std::string>(
      {{"tp: 3", "tp must divide heads"},
       {"kv_broadcast: true", "needs kv_heads: 1"},
       {"kv_dtype: q4_0, head_dim: 80", "multiples of 32"},
       {"kv_dtype: bf16", "same as dtype, or quantised"},
       {"rope: half", "does not apply to the operator attention"},
       {"fused_qkv: true, layout: paged", "cannot be part of a fused QKV buffer"},
       {"operator: cached-attention, rope: half, rope_dim: 66", "at most head_dim"},
       {"operator: cached-attention, prompt_window: 64", "must fit in prompt_window"},
       {"operator: cached-attention, refuse: total-is-tokens", "needs a prompt_window"}}));
  const std::string error = error_of("matrices:\n- {" + axes + "}");
  INFO(error);
  CHECK(error.starts_with("s.yaml:2:"));
  CHECK(error.find(cause) != std::string::npos);
}

TEST_CASE("a syntax error names the invisible character or the fence behind it") {
  const auto [yaml, hint] = GENERATE(table<std::string, std::string>(
      {{"version: 1\nname:\xC2\xA0x\nmatrices: [{kv_len: 1}]", "no-break space"},
       {"```yaml\nmatrices: [{kv_len: 1}]\n```", "Markdown fence"},
       {"version: 1\rmatrices: [{kv_len: 1}]\r", "not CR alone"}}));
  const std::string error = error_of(yaml);
  INFO(error);
  CHECK(error.find(hint) != std::string::npos);
}

TEST_CASE("ranges step by one, by a sum or by a factor") {
  CHECK(texts_of("matrices: [{inputs: normal, kv_len: [3..4, 10..25+7, 1k..5k*2]}]") ==
        Texts{"kv_len=3", "kv_len=4", "kv_len=10", "kv_len=17", "kv_len=24", "kv_len=1024",
              "kv_len=2048", "kv_len=4096"});
}

TEST_CASE("repeats are dropped, and cases of one problem end up together") {
  CHECK(texts_of("matrices: [{inputs: normal, kv_len: [1, 2, 1]}, {inputs: normal, kv_len: 1, "
                 "splits: [auto, 2]}]") == Texts{"kv_len=1", "kv_len=1 splits=2", "kv_len=2"});
}

TEST_CASE("an exclusion needs all its axes to match, and can remove an impossible shape") {
  CHECK(texts_of("exclude: [{kv_len: 2..1M, kv_heads: 4}]\n"
                 "matrices: [{inputs: normal, kv_len: [1, 2], kv_heads: [same, 3, 2], exclude: "
                 "{kv_heads: 3}}]") ==
        Texts{"kv_len=1", "kv_len=1 kv_heads=2", "kv_len=2 kv_heads=2"});
}

TEST_CASE("a matrix's own axes beat its model's, and --set beats both") {
  const std::string yaml =
      "models: {Mine: {heads: 6}}\nmatrices: [{inputs: normal, model: [big, mine], kv_heads: 2}]";
  CHECK(texts_of(yaml) == Texts{"heads=64 kv_heads=2", "heads=6 kv_heads=2"});
  CHECK(texts_of(yaml, {"heads=[2, 8]"}) == Texts{"heads=2", "heads=8 kv_heads=2"});
  CHECK(texts_of(yaml, {"model=big"}) == Texts{"heads=64 kv_heads=8"});
  CHECK(texts_of(yaml, {"kv_heads=1", "model=big"}) == Texts{"heads=64 kv_heads=1"});
}

TEST_CASE("anchors, merge keys, a BOM and CRLF are read as people mean them") {
  CHECK(texts_of("\xEF\xBB\xBFx-base: &base {inputs: Normal, dtype: BF16, kv_len: 9}\r\nx-lens: "
                 "&lens [1, 4K]\r\n"
                 "matrices:\r\n  - <<: *base\r\n    kv_len: [*lens, '7']\r\n    window: ~\r\n") ==
        Texts{"kv_len=1 dtype=bf16", "kv_len=4096 dtype=bf16", "kv_len=7 dtype=bf16"});
}

TEST_CASE("bad input is named by file, line and cause") {
  const std::vector<std::pair<std::string, std::string>> examples = {
      {"matrices:\n- kvlen: 1", "s.yaml:2: unknown axis 'kvlen'; did you mean 'kv_len'?"},
      {"name: x\nmatrixes: []", "s.yaml:2: unknown key 'matrixes'; did you mean 'matrices'?"},
      {"matrices:\n- kv_len:\n  - 1\n  - many", "s.yaml:4: kv_len cannot be 'many'"},
      {"matrices:\n- kv_len: [1,000]", "s.yaml:2: kv_len cannot be '000'"},
      {"matrices:\n- kv_len: 0", "s.yaml:2: kv_len cannot be '0'"},
      {"matrices:\n- kv_len: {a: 1}", "s.yaml:2: 'kv_len' must be one value, but is a map"},
      {"matrices:\n- kv_len:\n  heads: 1", "s.yaml:2: kv_len has no value"},
      {"matrices:\n- kv_len: []", "s.yaml:2: kv_len has no values"},
      {"matrices:\n- kv_len: 9..3", "s.yaml:2: the range '9..3' must run"},
      {"matrices:\n- kv_len: 1..9*1", "s.yaml:2: the range '1..9*1' never advances"},
      {"matrices:\n- scale: .nan", "s.yaml:2: scale cannot be '.nan'"},
      {"matrices:\n- kv_len: 1\n  kv_len: 2", "s.yaml:3: 'kv_len' is given twice"},
      {"matrices:\n- heads: 6\n  kv_heads: 4",
       "s.yaml:3: heads (6) must be a multiple of kv_heads (4)"},
      {"matrices:\n- model: bug", "s.yaml:2: unknown model 'bug'; did you mean 'big'?"},
      {"matrices:\n- name: a", "s.yaml:2: matrix 'a' is empty"},
      {"matrices:\n- kv_len: 1\n  exclude: {kv_len: 1}",
       "s.yaml:2: matrix '1' is empty: every case is excluded"},
      {"name: x\nmatrices: []", "s.yaml:2: a suite needs at least one matrix"},
      {"matrices:\n- heads: 1..9\n  kv_len: 1..1M",
       "s.yaml:3: matrix '1' takes the suite past the limit"},
      {"matrices:\n- kv_len: 1M\n  batch: 1M", "s.yaml:3: batch x length is past the limit"},
      {"version: 2", "s.yaml:1: version '2' is not known"},
      {"# nothing\n", "s.yaml:1: the file is empty"},
      {"- a", "s.yaml:1: this must be a map"},
      {"a: 1\nb: [1,\nc: }", "s.yaml:3: not valid YAML"},
      {"name: a\n---\nname: b", "s.yaml:3: a second YAML document"},
      {"x-a: &a [*a]", "s.yaml:1: an alias refers to its own contents"},
      {"x-a: " + std::string(5000, '[') + std::string(5000, ']'),
       "s.yaml:1: nesting is past the limit"},
  };
  for (const auto& [yaml, start] : examples) CHECK(error_of(yaml).substr(0, start.size()) == start);
  CHECK(error_of("matrices: [{heads: 4}]", {"kv_heads=3"})
            .starts_with("--set kv_heads=3: heads (4) must be"));
}

TEST_CASE("an alias bomb is refused before it is expanded") {
  std::string yaml = "x-0: &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1]\n";
  for (int level = 1; level < 12; ++level) {
    yaml += "x-" + std::to_string(level) + ": &a" + std::to_string(level) + " [";
    for (int i = 0; i < 9; ++i) yaml += "*a" + std::to_string(level - 1) + ",";
    yaml += "]\n";
  }
  CHECK(error_of(yaml).starts_with("s.yaml:6: with its aliases expanded"));
}

TEST_CASE("the quick part is small cases only, in the suite's order") {
  const std::vector<Case> part =
      quick_part(
          read_suite(parse_yaml("matrices: [{q_len: same, kv_len: [1..900, 128k]}]", "s.yaml"), {}))
          .unpacked();
  CHECK((part.size() > 20 && part.size() < 600));
  CHECK(std::ranges::is_sorted(part, {}, &Case::kv_len));
  CHECK(part.back().kv_len <= 900);
}

}  // namespace
}  // namespace attndiff
