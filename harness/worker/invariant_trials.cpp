#include "harness/worker/invariant_trials.hpp"

#include <algorithm>

#include "cases/text.hpp"
#include "harness/worker/invariant.hpp"

namespace attndiff {
namespace {

struct Trial {
  const Invariant* invariant;
  Disturbance disturbance;
};

std::vector<std::vector<Trial>> grouped_trials(const CallShape& shape) {
  std::vector<std::vector<Trial>> groups;
  for (const Invariant& invariant : invariant_table()) {
    std::optional<Disturbance> disturbance = invariant.plan(shape);
    if (!disturbance) continue;
    auto group = std::ranges::find_if(groups, [&](const std::vector<Trial>& trials) {
      return invariant.group != Invariant::Group::alone &&
             trials.front().invariant->group == invariant.group;
    });
    if (group == groups.end()) group = groups.emplace(group);
    group->push_back({&invariant, std::move(*disturbance)});
  }
  return groups;
}

struct Trials {
  const Job& job;
  Rig& rig;
  Execution& execution;
  const RowHashes& first;
  InvariantOutcomes outcomes{};

  RowSpan changed_by(std::span<const Trial> trials) const {
    Contents contents;
    for (const Trial& trial : trials) trial.disturbance.apply(contents);
    rig.fill(contents, nullptr);
    execution.run();
    return first.changed_in(rig.hashes(), [&](const RowId& row) {
      return std::ranges::all_of(trials, [&](const Trial& trial) {
        return !trial.disturbance.rows || trial.disturbance.rows(row);
      });
    });
  }

  void add(const Invariant& invariant, const std::string& effect, WorkerCheck::Basis basis) {
    outcomes.checks.push_back(
        {invariant.name, effect.empty() ? "" : invariant.change + effect, basis});
  }

  /// One run clears a whole group. A change is blamed only if it shows again when made alone, so
  /// that a rare race is reported as one.
  void test(std::span<const Trial> group) {
    const bool any_changed = changed_by(group).count > 0;
    bool explained = false;
    for (const Trial& trial : group) {
      if (any_changed) job.bench.recorder.arm(trial.invariant->name, trial.disturbance.rows);
      const RowSpan changed = any_changed ? changed_by({&trial, 1}) : RowSpan{};
      add(*trial.invariant,
          changed.count == 0
              ? ""
              : " changed " + counted(changed.count, "row") + " (" + changed.place_text() + ")",
          WorkerCheck::Basis::bits);
      explained = explained || changed.count > 0;
    }
    outcomes.unexplained = outcomes.unexplained || (any_changed && !explained);
  }

  void test_or_reject(std::span<const Trial> group, const Method& method) {
    const Invariant& invariant = *group.front().invariant;
    if (!invariant.may_be_rejected) return test(group);
    try {
      test(group);
    } catch (const RunFailure& failure) {
      if (failure.status() == RunStatus::device_fault) throw;
      job.bench.announce({false});
      return add(invariant, std::string(" made it fail: ") + failure.what(),
                 WorkerCheck::Basis::bits);
    }
    if (job.request.reruns_must_agree) return;
    const std::string fault = fault_in_scan(rig, method);
    add(invariant, fault.empty() ? "" : " gave " + fault, WorkerCheck::Basis::scan);
  }
};

}  // namespace

InvariantOutcomes try_invariants(const Job& job, Rig& rig, Execution& execution,
                                 const RowHashes& first, const Method& method) {
  const CallShape shape = rig.shape();
  const std::vector<std::vector<Trial>> groups = grouped_trials(shape);
  Trials trials{job, rig, execution, first};
  for (const std::vector<Trial>& group : groups) trials.test_or_reject(group, method);
  // The bits of the call with other contents are compared with nothing, so a fault on every second
  // call could hide in it.
  if (groups.empty()) trials.outcomes.unexplained = trials.changed_by({}).count > 0;
  return std::move(trials.outcomes);
}

std::string fault_in_scan(Rig& rig, const Method& method) {
  RunReply reply;
  rig.report({}, method, reply);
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

}  // namespace attndiff
