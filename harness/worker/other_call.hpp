#pragma once

#include "harness/worker/bench.hpp"
#include "harness/worker/run_failure.hpp"

namespace attndiff {

/// Has `make(request, reply)` run the prepared call on other contents, and adds its reply to the
/// case's. An implementation may decline lengths that it could not see before, and is then not
/// judged on them.
template <typename Make>
void add_other_call(Bench& bench, const RunRequest& request, RunReply& reply, const Make& make) {
  RunReply other = reply.other.empty() ? RunReply{} : reply.other.front();
  bench.recorder.arm(kOtherCall);
  try {
    make(RunRequest{.case_text = {}, .rows = request.other_rows}, other);
    reply.other = {std::move(other)};
  } catch (const RunFailure& failure) {
    if (failure.status() != RunStatus::unsupported) {
      throw RunFailure(failure.status(), std::string(kWithOtherContents) + ": " + failure.what(),
                       failure.explained());
    }
    bench.announce({false});
  }
}

}  // namespace attndiff
