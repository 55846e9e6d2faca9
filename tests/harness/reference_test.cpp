#include "harness/checks/reference.hpp"

#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

TEST_CASE("a worker that calls wrong telescope rows good is not believed") {
  Reference reference(problems_of(parse_case("inputs=telescope q_len=same"))[0], std::nullopt);
  RunReply reply;
  reply.values.resize((reference.rows().size() + 1) * reference.problem().head_dim);
  reply.scan.screened.rows = reference.problem().row_count();
  CHECK_THROWS_AS(reference.judge(reply, {}), std::runtime_error);
}

}  // namespace
}  // namespace attndiff
