#include <algorithm>

#include "harness/worker/dense/execution.hpp"
#include "harness/worker/dense/invariants.hpp"
#include "harness/worker/dense/reruns.hpp"
#include "harness/worker/dense/run_dense.hpp"
#include "harness/worker/other_call.hpp"

namespace attndiff {
namespace {

/// Tests invariants against the rows of the first run.
struct Trials {
  AttentionRig& rig;
  Execution& execution;
  const RowHashes& first;
  CallRecorder& recorder;
  std::vector<WorkerCheck> checks{};
  /// Bits changed, and no one change to the inputs explains it.
  bool unexplained = false;

  RowSpan changed_by(std::span<const Invariant> changes) const {
    Contents contents;
    for (const Invariant& invariant : changes) invariant.apply(contents);
    rig.fill(contents);
    execution.run();
    return first.changed_in(rig.output().hashes(), [&](const RowId& row) {
      return std::ranges::all_of(changes, [&](const Invariant& invariant) {
        return !invariant.rows || invariant.rows(row);
      });
    });
  }

  /// One run clears a whole group. A change is blamed only if it shows again when made alone, so
  /// that a rare race is reported as one.
  void test(std::span<const Invariant> group) {
    const bool any_changed = changed_by(group).count > 0;
    bool explained = false;
    for (const Invariant& invariant : group) {
      if (any_changed) recorder.arm(invariant.name, invariant.rows);
      const RowSpan changed = any_changed ? changed_by({&invariant, 1}) : RowSpan{};
      checks.push_back(unchanged_by(invariant.name, invariant.change, changed));
      explained = explained || changed.count > 0;
    }
    unexplained = unexplained || (any_changed && !explained);
  }

  /// A library may reject NaN anywhere in its inputs. That fails this invariant, not the case,
  /// and gives false.
  bool test_or_reject(const Bench& bench, std::span<const Invariant> group) {
    try {
      test(group);
      return true;
    } catch (const RunFailure& failure) {
      const Invariant& invariant = group.front();
      if (!invariant.may_be_rejected || failure.status() == RunStatus::device_fault) throw;
      bench.announce({false});
      checks.push_back(
          {invariant.name, std::string(invariant.change) + " made it fail: " + failure.what()});
      return false;
    }
  }
};

}  // namespace

void run_attention(Bench& bench, const Case& c, const RunRequest& request, RunReply& reply) {
  const auto mode = static_cast<Mode>(c.mode);
  require_mode(bench, mode);
  const Problem problem = problems_of(c).at(request.problem_index);
  AttentionRig rig(bench, c, problem);
  PreparedCall call(bench, rig.call());
  bench.arena.commit();
  rig.fill({});
  const std::vector<uint64_t> checksums = bench.arena.input_checksums();
  Execution execution(bench, rig, call, mode);
  bench.recorder.arm(kJudgedCall);
  reply.timing = execution.first_run();
  const RowHashes first = report_run(bench, c, call, rig.output(), checksums, request, reply);
  if (request.reruns == 0) {
    if (reply.guard_damage.empty()) reply.guard_damage = bench.guard_damage();
    return;
  }
  if (!reply.checks.back().fault.empty()) rig.forget_contents();

  Trials trials{rig, execution, first, bench.recorder};
  const std::vector<std::vector<Invariant>> groups = invariants_of(c, problem, rig.has_filler());
  for (const std::vector<Invariant>& group : groups) {
    if (trials.test_or_reject(bench, group) && group.front().may_be_rejected) {
      reply.checks.push_back(
          {kOutputBesideNan,
           fault_in_scan(rig.output(), method_of(bench.rounding, c, reply.splits))});
    }
  }
  if (groups.empty()) {
    // The bits of the call with other contents are compared with nothing, so a fault on every
    // second call could hide in it.
    execution.run();
    trials.unexplained = first.changed_in(rig.output().hashes()).count > 0;
  }
  add_other_call(bench, request, reply, [&](const RunRequest& wanted, RunReply& other) {
    rig.fill({.is_other = true});
    const std::vector<uint64_t> before = bench.arena.input_checksums();
    execution.run();
    report_run(bench, c, call, rig.output(), before, wanted, other);
  });
  rig.fill({});
  rerun(
      bench, c, [&] { return execution.run(); }, rig.output(), first, request, reply);
  reply.rerun_equal = reply.rerun_equal && !trials.unexplained;
  if (reply.rerun_equal)
    reply.checks.insert(reply.checks.end(), trials.checks.begin(), trials.checks.end());
  if (reply.guard_damage.empty()) reply.guard_damage = bench.guard_damage();
}

}  // namespace attndiff
