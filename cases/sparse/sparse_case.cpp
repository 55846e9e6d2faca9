#include "cases/sparse/sparse_case.hpp"

namespace attndiff {
std::vector<Axis> sparse_axis_rows() {
  return {};
}
void normalise_sparse(Case&) {}
std::optional<CaseFault> find_sparse_fault(const Case&) {
  return std::nullopt;
}
double sparse_cost(const Case&) {
  return 0;
}
}  // namespace attndiff
