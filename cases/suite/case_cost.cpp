#include "cases/suite/case_cost.hpp"

#include <algorithm>

#include "cases/operator_type.hpp"

namespace attndiff {

double estimated_cost(const Case& c) {
  constexpr double kLeastForOneCase = 0x1p22;
  return kLeastForOneCase + operator_of(c).cost(c);
}

double estimated_gpu_cost(double cost) {
  // At 2^40 a second: 4 ms of launches and copies, and up to 60 ms for the Eigen oracle's rows.
  constexpr double kFixed = 0x1p32;
  constexpr double kMostForOracle = 0x1p29;
  constexpr double kOracleSlowness = 128;
  return kFixed + kOracleSlowness * std::min(cost, kMostForOracle) + cost;
}

}  // namespace attndiff
