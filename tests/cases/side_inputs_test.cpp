#include "cases/side_inputs.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "cases/layouts/tensor_fill.hpp"
#include "cases/problem.hpp"
#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

Problem first_problem(const std::string& text) {
  return problems_of(parse_case(text))[0];
}

bool is_exact_in(Format format, float value) {
  return rounded_to(format, value) == value;
}

TEST_CASE("each head has a sink of its own, which matters and fills the dtype's mantissa") {
  const std::string dtype = GENERATE("fp32", "fp16", "bf16");
  const Problem problem = first_problem("sinks=true kv_len=1M heads=128 dtype=" + dtype);
  CHECK(std::set(problem.sinks.begin(), problem.sinks.end()).size() == 128);
  CHECK(std::ranges::all_of(problem.sinks, [&](float s) { return is_exact_in(problem.dtype, s); }));
  const Format coarser = problem.dtype == Format::fp32 ? Format::fp16 : Format::bf16;
  if (coarser != problem.dtype)
    CHECK(std::ranges::count_if(problem.sinks, [&](float s) { return is_exact_in(coarser, s); }) <
          40);
  CHECK(problem.sinks[0] == Approx(std::log(1 << 19)).margin(1.1));
  CHECK(first_problem("sinks=true kv_len=1M window=128").sinks[0] ==
        Approx(std::log(64)).margin(1.1));
}

TEST_CASE("drawn slopes follow the seed, and the others the formula") {
  CHECK(first_problem("alibi=true seed=5").alibi_slopes ==
        std::vector<float>{0x1p-2F, 0x1p-4F, 0x1p-6F, 0x1p-8F});
  const std::vector<float> drawn = first_problem("alibi=drawn heads=64").alibi_slopes;
  CHECK(drawn != first_problem("alibi=drawn heads=64 seed=1").alibi_slopes);
  CHECK(!std::ranges::is_sorted(drawn, std::greater{}));
  CHECK(std::ranges::all_of(drawn, [](float slope) { return slope >= 0x1p-8F && slope < 0.5F; }));
}

TEST_CASE("cache scales differ, have a full mantissa, and let some values saturate") {
  const std::string format = GENERATE("int8", "fp8-e4m3", "fp8-e5m2-fnuz");
  const Problem problem = first_problem("kv_scale=head kv_dtype=" + format);
  std::set<float> scales;
  for (const Role role : {Role::k, Role::v}) {
    for (int64_t head = 0; head < 4; ++head)
      scales.insert(cache_scale(problem.inputs, {role, 0, head, 0, {}}, 0));
    const float top =
        cache_scale(problem.inputs, {role, 0, 0, 0, {}}, 0) * largest_of(problem.inputs.kv_format);
    CHECK((top > 1.5 && top < 3));  // `normal` reaches 3.46
  }
  CHECK(scales.size() == 8);
  CHECK(std::ranges::none_of(scales, [](float scale) { return (bits_of(scale) & 0xFFF) == 0; }));
}

TEST_CASE("RoPE's tables hold angles in proportion to the position, and one gain") {
  const std::string rope = "operator=cached-attention rope=half ";
  const RopeTurns turns(first_problem(rope + "dtype=fp32").inputs);
  const double gain = turns.at(0, 0).cos;
  CHECK((gain > 1.1 && gain < 1.3));
  // The first pair turns by one radian for each position, whatever theta is.
  CHECK(turns.at(100'000, 0).cos == Approx(gain * std::cos(100'000.0)));
  CHECK(turns.at(100'000, 0).sin == Approx(gain * std::sin(100'000.0)));
  CHECK(turns.at(2, 31).sin == Approx(2 * turns.at(1, 31).sin));
  CHECK(
      is_exact_in(Format::bf16, RopeTurns(first_problem(rope + "dtype=bf16").inputs).at(7, 3).sin));
  const Turn quarter = RopeTurns(first_problem(rope + "inputs=telescope").inputs).at(7, 3);
  CHECK(std::abs(quarter.cos) + std::abs(quarter.sin) == 1);
}

TEST_CASE("an additive mask holds large finite values, only in rows that keep an ordinary key") {
  const std::string shape = GENERATE("q_len=same", "q_len=9", "q_len=300", "q_len=9 window=50");
  const Problem problem = first_problem("mask=additive dtype=bf16 kv_len=200 " + shape);
  std::set<float> large;
  for (int64_t query = 0; query < problem.sequences[0].q; ++query) {
    const MaskRow mask(problem.inputs, 0, 0, query);
    const KeyRange keys = problem.keys_of({0, 0, query});
    bool keeps_one = keys.count() == 0;
    for (int64_t key = keys.first; key < keys.end; ++key) {
      keeps_one = keeps_one || std::abs(mask.bias(key)) <= 2;
      if (mask.bias(key) < -2) large.insert(mask.bias(key));
    }
    CHECK(keeps_one);
  }
  CHECK(large == std::set<float>{-INFINITY, -0x1.FEp127F, -9984});
}

TEST_CASE("where rows share no key, an additive mask hides with minus infinity alone") {
  const Problem problem = first_problem("mask=additive q_len=same window=2");
  const MaskRow mask(problem.inputs, 0, 0, 5);
  for (int64_t key = 0; key < 1000; ++key)
    CHECK((mask.bias(key) >= -2 || std::isinf(mask.bias(key))));
}

}  // namespace
}  // namespace attndiff
