#include "reports/summary/round_numbers.hpp"

#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

using Texts = std::vector<std::string>;

Texts facts_after(const std::string& axis_name, int64_t last_good, const std::string& axes) {
  const Axis& axis = axis_named(axis_name);
  Case below = parse_case(axes);
  Case above = below;
  axis.set_in(below, last_good);
  axis.set_in(above, last_good + 1);
  return round_facts(axis, below, above);
}

TEST_CASE("a threshold is named in keys, pages, elements and bytes") {
  // 4,096 keys x 8 heads x 128 channels, of two bytes each.
  CHECK(facts_after("kv_len", 4096, "heads=8 head_dim=128 layout=paged page_size=64") ==
        Texts{"4,096 is 2^12", "4,096 keys fill 64 pages of 64", "K passes 2^22 elements",
              "K passes 2^23 bytes"});
}

TEST_CASE("a 32-bit limit is seen at a length that is not round") {
  // 2^31 / (3 x 40 x 96) is 186,413.5.
  CHECK(facts_after("kv_len", 186'413, "batch=3 heads=40 head_dim=96") ==
        Texts{"K passes 2^31 elements", "K passes 2^32 bytes"});
  // 2^31 / (100,000 x 8 x 128) is 20.97.
  CHECK(facts_after("batch", 20, "kv_len=100000 heads=8 head_dim=128 kv_dtype=int8") ==
        Texts{"K passes 2^31 elements", "K passes 2^31 bytes"});
}

TEST_CASE("nothing is said of a threshold that is not round") {
  CHECK(facts_after("kv_len", 20'010, "heads=2 kv_heads=1").empty());
  CHECK(facts_after("kv_len", 521, "q_len=same heads=1 dtype=fp32").empty());
}

}  // namespace
}  // namespace attndiff
