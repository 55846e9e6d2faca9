#include "harness/selftest/common_rules.hpp"

#include <cmath>

#include "harness/selftest/naive_attention.hpp"
#include "oracles/row_sample.hpp"
#include "oracles/softmax/eigen_oracle.hpp"
#include "tests/support/catch.hpp"

namespace attndiff::selftest {
namespace {

/// The truth is (3, 4) times `size`, and the other two err only in their first element.
RuleAlarms alarms_for(double size, double error, double naive_error) {
  const auto erring = [&](double by) {
    return std::vector{static_cast<float>(3 * size + by), static_cast<float>(4 * size)};
  };
  return apply_common_rules(erring(error), std::vector{3 * size, 4 * size}, erring(naive_error));
}

TEST_CASE("each common rule fails from its own limit on") {
  CHECK(alarms_for(1, 0.039, 1) == RuleAlarms{false, false, false});
  CHECK(alarms_for(1, 0.041, 1) == RuleAlarms{true, false, false});
  CHECK(alarms_for(0.01, 0.00109, 1) == RuleAlarms{false, false, false});
  CHECK(alarms_for(0.01, 0.00111, 1) == RuleAlarms{false, true, false});
  CHECK(alarms_for(1, 0.0019, 0.001) == RuleAlarms{false, false, false});
  CHECK(alarms_for(1, 0.0021, 0.001) == RuleAlarms{false, false, true});
  CHECK(alarms_for(1, NAN, 0.001) == RuleAlarms{true, true, true});
}

TEST_CASE("the naive kernel errs by about its dtype's rounding") {
  const std::string dtype = GENERATE("fp32", "fp16", "bf16");
  const Problem problem =
      problems_of(parse_case("q_len=9 kv_len=150 kv_heads=2 window=100 sinks=true alibi=true "
                             "softcap=5 mask=additive masked_rows=true dtype=" +
                             dtype))
          .front();
  const std::vector<RowId> rows = all_rows(problem);
  const std::vector<double> truth = eigen_oracle(problem, rows).outputs;
  const std::vector<float> naive = naive_attention(problem, rows);
  double squared_error = 0;
  double squared_truth = 0;
  for (size_t i = 0; i < truth.size(); ++i) {
    squared_error += std::pow(naive[i] - truth[i], 2);
    squared_truth += std::pow(truth[i], 2);
  }
  const double roundings = std::sqrt(squared_error / squared_truth) / unit_roundoff(problem.dtype);
  CHECK(roundings > 0.5);
  CHECK(roundings < 8);
}

}  // namespace
}  // namespace attndiff::selftest
