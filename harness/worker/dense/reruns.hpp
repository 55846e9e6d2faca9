#pragma once

#include "cases/text.hpp"
#include "harness/worker/bench.hpp"
#include "harness/worker/dense/call_output.hpp"

namespace attndiff {

/// What is reported of a run that is judged. `checksums` are of the inputs before it.
inline RowHashes report_run(const Bench& bench, const Case& c, const PreparedCall& call,
                            CallOutput& output, const std::vector<uint64_t>& checksums,
                            const RunRequest& request, RunReply& reply) {
  reply.has_output = true;
  reply.path = call.notes().path;
  reply.splits = call.notes().splits;
  const std::string changed = bench.arena.changed_input(checksums);
  reply.checks.push_back({"inputs", changed.empty() ? "" : "it modified its input " + changed});
  return output.report(request, method_of(bench.rounding, c, reply.splits), reply);
}

/// What a scan of the last run's output shows to be wrong with it, with no help from the driver.
inline std::string fault_in_scan(CallOutput& output, const Method& method) {
  RunReply reply;
  output.report({}, method, reply);
  const auto in_rows = [](const char* fault, const RowSpan& rows) {
    return fault + (" in " + counted(rows.count, "row")) + " (" + rows.place_text() + ")";
  };
  const OutputScan& scan = reply.scan;
  if (scan.unwritten.count > 0) return in_rows("output never written", scan.unwritten);
  if (scan.not_finite.count > 0) return in_rows("NaN or infinity", scan.not_finite);
  if (scan.screened.drift_ratio > 1)
    return in_rows("an error over budget", scan.screened.over_budget);
  if (scan.screened.lse_ratio > 1)
    return in_rows("a log-sum-exp over budget", scan.screened.lse_over_budget);
  return reply.guard_damage;
}

/// Compares each rerun with the first run, scans those that differ, and keeps the quickest one's
/// times.
inline void rerun(const Bench& bench, const Case& c, const std::function<Timing()>& run,
                  CallOutput& output, const RowHashes& first, const RunRequest& request,
                  RunReply& reply) {
  std::string fault;
  for (int64_t i = 0; i < request.reruns && fault.empty(); ++i) {
    const Timing timing = bench.without_spinning(run(), run);
    if (i == 0 || timing.wall_seconds < reply.timing.wall_seconds) reply.timing = timing;
    if (first.changed_in(output.hashes()).count == 0) continue;
    reply.rerun_equal = false;
    fault = fault_in_scan(output, method_of(bench.rounding, c, reply.splits));
    if (!fault.empty()) fault.insert(0, "rerun " + std::to_string(i + 1) + ": ");
  }
  if (!reply.rerun_equal) reply.checks.push_back({"rerun_output", fault});
}

}  // namespace attndiff
