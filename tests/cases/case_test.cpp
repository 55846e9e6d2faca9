#include "cases/case.hpp"

#include <algorithm>

#include "cases/axis.hpp"
#include "cases/problem.hpp"
#include "cases/text.hpp"
#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

TEST_CASE("a case prints as text and parses back to itself") {
  const std::string text =
      "batch=3 q_len=same kv_len=4096 lengths=equal heads=8 kv_heads=2 head_dim=80 dtype=bf16 "
      "causal=false window=128 sinks=true scale=0.1352 inputs=telescope-low seed=7 "
      "layout=left-padded padding=9 splits=7";
  CHECK(case_text(parse_case(text)) == text);
}

TEST_CASE("spellings of one case share an id") {
  const uint64_t id = case_id(parse_case("kv_len=4096 dtype=bf16 layout=right-padded"));
  CHECK(case_id(parse_case("layout=Right_Padded dtype=torch.bfloat16 kv_len=4K")) == id);
  CHECK(case_id(parse_case("kv_len=4_096 dtype=BF16 layout=right-padded kv_heads=4 kv_dtype=bf16 "
                           "page_size=64 causal=yes splits=auto lengths=ragged")) == id);
  CHECK(case_id(parse_case("kv_len=4097 dtype=bf16 layout=right-padded")) != id);
}

TEST_CASE("ids and defaults never change, since stored results hold them") {
  CHECK(case_text(
            parse_case("batch=1 q_len=1 kv_len=128 lengths=auto heads=4 kv_heads=same head_dim=64 "
                       "dtype=fp16 kv_dtype=same causal=true window=none sinks=false scale=auto "
                       "inputs=normal seed=0 layout=dense splits=auto"))
            .empty());
  CHECK(case_text(parse_case("layout=paged page_size=16")) == "layout=paged");
  CHECK(case_text(parse_case("layout=left-padded padding=5")) == "layout=left-padded");
  // SplitMix64 chained over the bytes of "kv_len=4096 dtype=bf16", worked out in Python.
  CHECK(hex64(case_id(parse_case("dtype=bf16 kv_len=4k"))) == "fe1e09f8dee0adce");
}

TEST_CASE("placement and execution leave the problem alone, unless they make it ragged") {
  const auto id = [](const char* text) { return problem_id(parse_case(text)); };
  CHECK(id("layout=packed splits=3") == id(""));
  CHECK(id("batch=2 layout=packed") == id("batch=2 layout=paged"));
  CHECK(id("batch=2 layout=packed") != id("batch=2"));
  CHECK(id("batch=2 layout=packed lengths=equal") == id("batch=2"));
  CHECK(id("seed=1") != id(""));
}

TEST_CASE("counts take k and M, and nothing ambiguous") {
  CHECK(parse_count("128k") == 131072);
  CHECK(parse_count("1M") == 1048576);
  CHECK(parse_count("0") == 0);
  for (const char* text : {"", "k", "-1", "1.5", "1e3", "4kb", "010", "000", "1,000", "0x10",
                           "9999999999999999999", "9999999999999999M"}) {
    INFO(text);
    CHECK_FALSE(parse_count(text));
  }
}

TEST_CASE("a ragged batch holds the full length once, and shorter ones beside it") {
  const Problem problem = problems_of(parse_case("batch=5 q_len=40 kv_len=1000 layout=packed"))[0];
  int full = 0;
  for (const SequenceLengths lengths : problem.sequences) {
    CHECK((1 <= lengths.q && lengths.q <= 40 && lengths.q <= lengths.kv && lengths.kv <= 1000));
    full += lengths.kv == 1000 && lengths.q == 40 ? 1 : 0;
  }
  CHECK(full == 1);
}

TEST_CASE("a mixed batch holds decodes beside prefills, and with-empty a sequence with no token") {
  const auto count = [](const char* lengths, auto matches) {
    const Case c = parse_case(std::string("batch=5 q_len=40 kv_len=99 layout=packed ") + lengths);
    return std::ranges::count_if(problems_of(c)[0].sequences, matches);
  };
  CHECK(count("lengths=mixed", [](SequenceLengths s) { return s.q == 1; }) > 0);
  CHECK(count("lengths=mixed", [](SequenceLengths s) { return s.q == 40; }) > 0);
  CHECK(count("lengths=with-empty", [](SequenceLengths s) { return s.kv == 0; }) > 0);
}

TEST_CASE("each step on a cache sees the tokens of the steps before it") {
  std::vector<std::pair<int64_t, int64_t>> steps;
  for (const Problem& problem :
       problems_of(parse_case("operator=cached-attention kv_len=20 q_len=6 chunks=2 decodes=1")))
    steps.emplace_back(problem.sequences[0].q, problem.sequences[0].kv);
  CHECK(steps == std::vector<std::pair<int64_t, int64_t>>{{20, 20}, {6, 26}, {6, 32}, {1, 33}});
}

TEST_CASE("tp gives one rank's heads, with a copy of a KV head where there are too few") {
  const Problem half = problems_of(parse_case("heads=64 kv_heads=8 tp=2"))[0];
  CHECK((half.heads == 32 && half.kv_heads == 4));
  const Problem sixteenth = problems_of(parse_case("heads=64 kv_heads=8 tp=16"))[0];
  CHECK((sixteenth.heads == 4 && sixteenth.kv_heads == 1));
}

}  // namespace
}  // namespace attndiff
