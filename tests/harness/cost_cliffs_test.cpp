#include "harness/judge/speed/cost_cliffs.hpp"

#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

bool is_cliff(const char* before, double seconds_before, const char* after, double seconds_after) {
  CostHistory history;
  history.add(parse_case(before), seconds_before);
  return !history.exceeded_by(parse_case(after), seconds_after).empty();
}

TEST_CASE("time that grows with the work is no cliff") {
  CHECK_FALSE(is_cliff("kv_len=1k", 0.01, "kv_len=128k", 1.5));
  CHECK_FALSE(is_cliff("q_len=same kv_len=1k", 0.01, "q_len=same kv_len=32k", 11));
  CHECK_FALSE(is_cliff("kv_len=128k window=128", 0.001, "kv_len=128k", 1));
  CHECK_FALSE(is_cliff("heads=32 kv_heads=1", 0.01, "heads=32", 0.3));
  CHECK_FALSE(is_cliff("dtype=fp16", 0.01, "dtype=fp32", 0.2));
}

TEST_CASE("a jump in the time for a unit of work is a cliff, along any one axis") {
  CHECK(is_cliff("kv_len=4k", 0.01, "kv_len=8k", 0.2));
  CHECK(is_cliff("head_dim=128", 0.01, "head_dim=80", 0.1));
  CHECK(is_cliff("dtype=fp16", 0.01, "dtype=bf16", 0.1));
  CHECK(is_cliff("", 0.01, "kv_dtype=q4_0", 0.1));
}

TEST_CASE("tiny times, split counts and cases that differ in two axes are not compared") {
  CHECK_FALSE(is_cliff("kv_len=4k", 1e-5, "kv_len=4097", 1e-3));
  CHECK_FALSE(is_cliff("splits=64", 0.01, "splits=1", 1));
  CHECK_FALSE(is_cliff("kv_len=4k", 0.01, "kv_len=4097 sinks=true", 1));
}

TEST_CASE("a long sweep remembers its latest cases, and forgets its first") {
  CostHistory history;
  Case c;
  const auto kept = static_cast<int64_t>(CostHistory::kLeastKept);
  for (c.seed = 0; c.seed <= 2 * kept; ++c.seed) history.add(c, 0.01);
  c.kv_len += 1;
  c.seed = kept;
  CHECK(history.exceeded_by(c, 1).size() == 1);
  c.seed = 0;
  CHECK(history.exceeded_by(c, 1).empty());
}

}  // namespace
}  // namespace attndiff
