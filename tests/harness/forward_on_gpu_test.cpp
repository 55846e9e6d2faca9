#include "harness/operators/attention_backward/forward_on_gpu.hpp"

#include "cases/attention_backward/backward_case.hpp"
#include "cases/inputs/from_file.hpp"
#include "oracles/row_sample.hpp"
#include "tests/oracles/opened_oracle.hpp"

namespace attndiff {
namespace {

Problem handed_problem(const std::string& dtype) {
  return backward_problem(parse_case(
      "operator=attention-backward q_len=40 kv_len=30 heads=4 kv_heads=2 batch=3 layout=packed "
      "lengths=with-empty head_dim=16 v_head_dim=9 inputs=normal dtype=" +
      dtype));
}

TEST_CASE("the GPU oracle hands a backward kernel Eigen's output, in the order of dq") {
  for (const char* dtype : {"fp16", "bf16", "fp32"}) {
    const Problem problem = handed_problem(dtype);
    const RoundedForward forward = forward_by(opened_oracle(64), problem, problem.inputs);
    const Truth truth = eigen_oracle(problem, all_rows(problem));
    int64_t differing = 0;
    for (int64_t at = 0; const double exact : truth.outputs) {
      const float expected = rounded_to(problem.dtype, static_cast<float>(exact));
      differing +=
          std::abs(stored_value(problem.dtype, forward.out.data(), at++) - expected) < 1e-6 ? 0 : 1;
    }
    for (size_t row = 0; const RowStats& stats : truth.stats)
      differing += forward.lse[row++] == static_cast<float>(stats.log_sum_exp) ? 0 : 1;
    CHECK(differing == 0);
  }
}

TEST_CASE("a backward kernel is not handed an output that Eigen contradicts") {
  const Problem problem = handed_problem("fp16");
  InputSpec misread = problem.inputs;
  ++misread.seed;
  CHECK_THROWS_AS(forward_by(opened_oracle(64), problem, misread), std::runtime_error);
}

}  // namespace
}  // namespace attndiff
