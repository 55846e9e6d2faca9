#include "harness/checks/evidence.hpp"

#include <algorithm>

#include "numeric/hash.hpp"

namespace attndiff {

void Evidence::add(int64_t rows, const RunReply& reply, const ErrorTally& errors) {
  if (stage_of_fault.empty() &&
      (errors.budget_ratio > 1 || errors.lse_ratio > 1 || reply.scan.nan_lost.count > 0))
    stage_of_fault = stage;
  for (const WorkerCheck& check : reply.checks) add_check(check);
  if (guard_damage.empty()) guard_damage = reply.guard_damage;
  guards_seen = guards_seen && reply.guards_seen;
  if (declined.empty()) declined = reply.declined;
  if (!reply.rerun_equal) measured.reruns_equal = false;
  if (rows == 0) return;
  measured.errors.merge(errors);
  measured.rows_total += rows;
  measured.output_hash = hash_at(measured.output_hash, reply.scan.hash);
  // How many calls a case takes can depend on its other sequences.
  if (measured.first_sequence_hash == 0)
    measured.first_sequence_hash = reply.scan.first_sequence_hash;
  measured.path = reply.path;
  measured.splits = reply.splits;
  measured.wall_seconds = reply.timing.wall_seconds;
  measured.cpu_seconds = reply.timing.cpu_seconds;
  measured.device_seconds = reply.timing.device_seconds;
  unwritten.merge(reply.scan.unwritten);
  not_finite.merge(reply.scan.not_finite);
  nan_lost.merge(reply.scan.nan_lost);
}

void Evidence::add_check(const WorkerCheck& check) {
  auto known = std::ranges::find(named_checks, check.name, &WorkerCheck::name);
  if (known == named_checks.end()) known = named_checks.insert(known, {check.name, ""});
  if (known->fault.empty() && !check.fault.empty()) known->fault = at_stage(stage, check.fault);
}

std::string at_stage(const std::string& stage, const std::string& message) {
  return stage.empty() ? message : stage + ": " + message;
}

}  // namespace attndiff
