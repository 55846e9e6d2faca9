#include "harness/checks/sparse/examine_sparse.hpp"

namespace attndiff {
Evidence examine_sparse(const Case& c, Rounding, RowChoice, const RunInWorker& run) {
  run({case_text(c), 0, {}});
  return {};
}
}  // namespace attndiff
