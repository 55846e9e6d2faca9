#include <algorithm>
#include <cmath>
#include <numeric>

#include "cases/inputs/needle.hpp"
#include "cases/inputs/revision.hpp"
#include "cases/inputs/tensor_mask.hpp"
#include "cases/problem.hpp"
#include "cases/side_inputs.hpp"
#include "cases/text.hpp"
#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

using Row = std::vector<double>;

Problem problem_of(const std::string& text) {
  return problems_of(parse_case(text))[0];
}

Row row_of(const Problem& problem, Role role, int64_t head, int64_t position) {
  Row row(problem.head_dim);
  read_input(problem, role, 0, head, position, row.data());
  return row;
}

Row scores_of(const Problem& problem, int64_t head, int64_t query) {
  const Row q = row_of(problem, Role::q, head, query);
  Row scores;
  for (int64_t key = 0; key < problem.sequences[0].kv; ++key) {
    const Row k = row_of(problem, Role::k, head / problem.group(), key);
    scores.push_back(problem.scale * std::inner_product(q.begin(), q.end(), k.begin(), 0.0));
  }
  return scores;
}

double moment(const std::string& text, Role role, int power, int64_t first_channel = 0,
              int64_t step = 1) {
  const Problem problem = problem_of(text);
  double sum = 0;
  double count = 0;
  for (int64_t position = 0; position < 2000; ++position) {
    const Row row = row_of(problem, role, 0, position);
    for (int64_t c = first_channel; c < problem.head_dim; c += step, ++count)
      sum += std::pow(row[c], power);
  }
  return sum / count;
}

TEST_CASE("the bits of every generator are pinned, since stored output hashes depend on them") {
  std::string hashes;
  for (const char* inputs : {"normal", "peaked", "offset", "outlier", "ramp", "needle", "telescope",
                             "telescope-low", "wide", "steep", "long-tail"}) {
    uint64_t hash = 0;
    for (const char* dtype : {"fp32", "fp16", "bf16"}) {
      const Problem problem =
          problem_of(std::string("q_len=same kv_len=1M kv_heads=2 head_dim=80 seed=3 inputs=") +
                     inputs + " dtype=" + dtype);
      for (const Role role : {Role::q, Role::k, Role::v}) {
        for (const int64_t position : {0, 1, 77, 999'999}) {
          for (const double value : row_of(problem, role, 1, position))
            hash = hash_at(hash, bits_of(static_cast<float>(value)));
        }
      }
    }
    hashes += hex64(hash).substr(0, 8) + " ";
  }
  CHECK(hashes ==
        "2af9f43f 2902ffbb 89fea25f 4ef8f2d6 2553de64 e4bbcb5f 14c797a0 4deac5c7 "
        "b86d39e3 2ae22030 2e500aad ");
}

TEST_CASE("so are those of the side inputs, for as long as the inputs' revision stays") {
  uint64_t hash = 0;
  const auto add = [&](double value) { hash = hash_at(hash, bits_of(static_cast<float>(value))); };
  const Problem problem =
      problem_of("sinks=true alibi=drawn mask=additive kv_dtype=fp8-e4m3 kv_scale=head seed=3");
  std::ranges::for_each(problem.sinks, add);
  std::ranges::for_each(problem.alibi_slopes, add);
  std::ranges::for_each(row_of(problem, Role::v, 1, 77), add);
  for (int64_t key = 0; key < 128; ++key) add(MaskRow(problem.inputs, 0, 0, 0).bias(key));
  add(RopeTurns(problem_of("operator=cached-attention rope=half").inputs).at(99'999, 5).sin);
  CHECK(std::to_string(kInputsRevision) + " " + hex64(hash).substr(0, 8) == "2 ee8b8b4e");
}

TEST_CASE("normal and its variants have the stated moments") {
  CHECK(moment("dtype=fp32", Role::k, 1) == Approx(0).margin(0.01));
  CHECK(moment("dtype=fp32", Role::k, 2) == Approx(1).margin(0.02));
  CHECK(moment("inputs=peaked", Role::q, 2) == Approx(16).margin(0.3));
  CHECK(moment("inputs=offset", Role::v, 1) == Approx(3).margin(0.01));
  CHECK(moment("inputs=outlier", Role::k, 2, 1, 32) == Approx(64).margin(5));
  CHECK(moment("inputs=outlier", Role::k, 2, 0, 2) == Approx(1).margin(0.03));
}

TEST_CASE("a key does not change with length, layout or split count") {
  const std::string inputs =
      GENERATE("inputs=normal", "inputs=ramp", "inputs=needle", "inputs=telescope");
  for (const Role role : {Role::k, Role::v}) {
    CHECK(row_of(problem_of(inputs + " kv_len=100"), role, 2, 99) ==
          row_of(problem_of(inputs + " kv_len=1M q_len=same layout=packed splits=7"), role, 2, 99));
  }
}

TEST_CASE("ramp scores rise for one head and fall for the next") {
  const Problem problem = problem_of("inputs=ramp kv_len=2k");
  CHECK(scores_of(problem, 0, 0).back() - scores_of(problem, 0, 0).front() > 20);
  CHECK(scores_of(problem, 1, 0).back() - scores_of(problem, 1, 0).front() < -20);
}

TEST_CASE("a needle query's best key is a visible one whose value spells its position") {
  const Problem problem = problem_of("inputs=needle q_len=same kv_len=300 window=40 kv_heads=2");
  for (int64_t query = 0; query < 300; query += 23) {
    const Row scores = scores_of(problem, 3, query);
    const int64_t best = std::ranges::max_element(scores) - scores.begin();
    CHECK((query - 40 < best && best <= query));
    const Row value = row_of(problem, Role::v, 1, best);
    int64_t spelled = 0;
    for (int bit = 0; bit < kNeedlePositionBits; ++bit) spelled += value[bit] > 0 ? 1 << bit : 0;
    CHECK(spelled == best);
  }
}

TEST_CASE("a telescope query scores one key of each pair at 0, and its neighbour takes the other") {
  const std::string shape =
      GENERATE("head_dim=32", "head_dim=80", "head_dim=33", "head_dim=256 scale=0.01");
  const Problem problem = problem_of("inputs=telescope kv_len=64 kv_heads=2 " + shape);
  const Row first = scores_of(problem, 2, 0);
  const Row second = scores_of(problem, 3, 0);
  for (size_t key = 0; key < first.size(); key += 2) {
    CHECK(std::max(first[key], first[key + 1]) == 0);
    CHECK(std::min(first[key], first[key + 1]) <= -64);
    CHECK(second[key] == first[key + 1]);
  }
  CHECK(std::ranges::max(scores_of(problem_of("inputs=telescope-low " + shape), 0, 0)) <= -128);
}

TEST_CASE("a telescope query that reads a KV head alone is run for both classes") {
  const std::vector<Problem> both = problems_of(parse_case("inputs=telescope"));
  REQUIRE(both.size() == 2);
  CHECK(scores_of(both[0], 0, 0)[0] == scores_of(both[1], 0, 0)[1]);
  CHECK(problems_of(parse_case("inputs=telescope kv_heads=2")).size() == 1);
  CHECK(problems_of(parse_case("inputs=telescope q_len=2")).size() == 1);
}

TEST_CASE("wide values leave fp16's range on both sides, and their scores stay ordinary") {
  const Problem problem = problem_of("inputs=wide dtype=bf16 heads=2");
  for (const Role role : {Role::q, Role::k, Role::v}) {
    const auto [small, large] = std::minmax({std::ranges::max(row_of(problem, role, 0, 0)),
                                             std::ranges::max(row_of(problem, role, 1, 0))});
    CHECK((small > 0 && small < 0x1p-25 && large > 65504));
  }
  CHECK(scores_of(problem, 1, 0) == scores_of(problem_of("dtype=bf16 heads=2"), 1, 0));
}

TEST_CASE("steep scores reach several hundred of both signs, and a few keys share the weight") {
  const Problem problem = problem_of("inputs=steep kv_len=2k head_dim=128");
  CHECK(std::ranges::max(scores_of(problem, 0, 0)) < -350);
  CHECK(std::ranges::min(scores_of(problem, 2, 0)) < -100);
  const Row scores = scores_of(problem, 1, 0);
  const double top = std::ranges::max(scores);
  CHECK(top > 350);
  const auto near_top = std::ranges::count_if(scores, [&](double s) { return s > top - 5; });
  CHECK((near_top > 1 && near_top < 40));
}

TEST_CASE("a long tail outweighs its first key, and its values share a sign") {
  const Problem problem = problem_of("inputs=long-tail kv_len=16k head_dim=32");
  for (const int64_t head : {0, 1, 2}) {
    const Row scores = scores_of(problem, head, 0);
    CHECK(scores[0] == Approx(8).margin(1.7));
    double tail = 0;
    for (size_t key = 1; key < scores.size(); ++key) tail += std::exp(scores[key] - scores[0]);
    CHECK(tail > 1);
    CHECK(std::ranges::min(row_of(problem, Role::v, head, 77)) > 0);
  }
}

}  // namespace
}  // namespace attndiff
