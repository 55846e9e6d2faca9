#include "harness/judge/evidence.hpp"

#include <algorithm>

#include "numeric/hash.hpp"

namespace attndiff {

void Evidence::add(const RunReply& reply, const Findings& found) {
  const ErrorTally& errors = found.errors;
  if (stage_of_fault.empty() &&
      (errors.budget_ratio > 1 || errors.lse_ratio > 1 || reply.scan.nan_lost.count > 0))
    stage_of_fault = found.stage.empty() ? stage : found.stage;
  for (const WorkerCheck& check : found.checks) add_check(check);
  for (const WorkerCheck& check : reply.checks) add_check(check);
  if (guard_damage.empty()) guard_damage = reply.guard_damage;
  guards_seen = guards_seen && reply.guards_seen;
  if (declined.empty()) declined = reply.declined;
  if (!reply.rerun_equal) measured.reruns_equal = false;
  for (const std::string& kernel : reply.kernels) {
    if (std::ranges::count(measured.kernels, kernel) == 0) measured.kernels.push_back(kernel);
  }
  if (found.rows == 0) return;
  measured.errors.merge(errors);
  measured.outputs.insert(measured.outputs.end(), found.outputs.begin(), found.outputs.end());
  measured.rows_total += found.rows;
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
  auto known = std::ranges::find_if(named_checks, [&](const WorkerCheck& other) {
    return other.name == check.name && other.basis == check.basis;
  });
  if (known == named_checks.end())
    known = named_checks.insert(known, {check.name, "", check.basis});
  if (known->fault.empty() && !check.fault.empty()) known->fault = at_stage(stage, check.fault);
}

std::string at_stage(const std::string& stage, const std::string& message) {
  return stage.empty() ? message : stage + ": " + message;
}

}  // namespace attndiff
