#pragma once

#include "harness/worker/bench.hpp"
#include "harness/worker/dense/call_output.hpp"

namespace attndiff {

/// What is reported of a call's first run. `checksums` are of the inputs before it.
inline RowHashes report_first_run(const Bench& bench, const Case& c, const PreparedCall& call,
                                  CallOutput& output, const std::vector<uint64_t>& checksums,
                                  const RunRequest& request, RunReply& reply) {
  reply.path = call.notes().path;
  reply.splits = call.notes().splits;
  const std::string changed = bench.arena.changed_input(checksums);
  reply.checks.push_back({"inputs", changed.empty() ? "" : "it modified its input " + changed});
  return output.report(request, method_of(bench.rounding, c, reply.splits), reply);
}

/// Compares each rerun with the first run, and keeps the quickest one's times.
inline void rerun(const Bench& bench, const std::function<Timing()>& run, CallOutput& output,
                  const RowHashes& first, const RunRequest& request, RunReply& reply) {
  for (int64_t i = 0; i < request.reruns && reply.rerun_equal; ++i) {
    const Timing timing = bench.without_spinning(run(), run);
    if (i == 0 || timing.wall_seconds < reply.timing.wall_seconds) reply.timing = timing;
    reply.rerun_equal = first.changed_in(output.hashes()).count == 0;
  }
}

}  // namespace attndiff
