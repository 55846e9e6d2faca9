#include "harness/worker/sparse/run_sparse.hpp"

#include "harness/worker/run_failure.hpp"

namespace attndiff {
void run_sparse(Bench&, const Case&, const RunRequest&, RunReply&) {
  throw RunFailure(RunStatus::unsupported, "not built");
}
}  // namespace attndiff
