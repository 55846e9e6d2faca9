#include "harness/operators/softmax/softmax_reference.hpp"

#include <numeric>

#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

TEST_CASE("a worker that calls wrong telescope rows good is not believed") {
  SoftmaxReference reference(problems_of(parse_case("inputs=telescope q_len=same"))[0], RowWish{});
  RunReply reply;
  reply.values.resize((reference.rows().size() + 1) * reference.problem().head_dim);
  reply.scan.screened.rows = reference.problem().row_count();
  CHECK_THROWS_AS(reference.judge({}, reply, {}), std::runtime_error);
}

TEST_CASE("the truth gains its octaves when a later implementation's budget reads them") {
  SoftmaxReference reference(problems_of(parse_case("inputs=normal kv_len=50"))[0], RowWish{});
  reference.truth({});
  Rounding coarse;
  coarse.declare("weights-fp8");
  const auto& octaves = reference.truth(coarse).stats[0].octaves;
  CHECK(std::accumulate(octaves.begin(), octaves.end(), 0U) == 50);
}

}  // namespace
}  // namespace attndiff
