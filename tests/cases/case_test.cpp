#include "cases/case.hpp"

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

TEST_CASE("the count of visible pairs matches a count row by row") {
  const std::string shape =
      GENERATE("q_len=same kv_len=50", "q_len=7 kv_len=50", "q_len=60 kv_len=50");
  const std::string mask =
      GENERATE("", " causal=false", " window=9", " causal=false window=9", " window=99");
  const Problem problem = problems_of(parse_case(shape + mask))[0];
  int64_t pairs = 0;
  for (int64_t query = 0; query < problem.sequences[0].q; ++query)
    pairs += problem.keys_of({0, 0, query}).count();
  CHECK(problem.visible_pairs() == static_cast<double>(pairs * problem.heads));
}

}  // namespace
}  // namespace attndiff
