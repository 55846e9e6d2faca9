#include "reports/gate/change_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cases/text.hpp"
#include "reports/gate/speed_limit.hpp"
#include "reports/kernel_names.hpp"
#include "reports/store/extension.hpp"

namespace attndiff {
namespace {

/// Another order of summation moves an honest error by tens of percent.
constexpr double kErrorFactor = 2;
/// A known failure whose error grows this much is another failure.
constexpr double kNewFailureFactor = 10;
/// Far below its budget, an error is a few lucky roundings, and doubles easily.
constexpr double kLeastBudgetRatio = 0.1;
/// A time is that of one call, so only a large step means anything.
constexpr double kTimeFactor = 2;
constexpr double kLeastDeviceSeconds = 0.2e-3;
/// One time slice lost to another process costs this much.
constexpr double kLeastWallSeconds = 20e-3;

Difference step(Change change, const StoredResult& before, const StoredResult& after) {
  return {change,
          fmt::format("was {}, now {}", name_of(before.verdict()), name_of(after.verdict())), true};
}

/// `wrong` is worse than any other verdict, because it alone is silent.
bool is_worse(Verdict before, Verdict after) {
  return after != before && (after > before || after == Verdict::wrong);
}

std::vector<std::string> newly_failed_checks(const ResultKind& before, const ResultKind& after,
                                             const FailurePolicy& policy) {
  std::vector<std::string> names;
  for (const CheckOutcome& check : after.checks) {
    if (!policy.fails(check.verdict)) continue;
    const std::optional<Verdict> old = before.outcome_of(check.name);
    if (old && !policy.fails(*old)) names.push_back(check.name);
  }
  return names;
}

/// In a bisection, `old` may be a neighbouring probe, whose error says nothing of this one's.
std::optional<std::string> error_leap(const StoredResult& old, const StoredResult& now) {
  if (!old.kind->is_measured || !now.kind->is_measured || old.id != now.id) return std::nullopt;
  const auto leapt = [](double was, double is, double budget_ratio) {
    if (!std::isfinite(was) || was < 0) return false;
    return !std::isfinite(is) ||
           (is > 0 && is >= kNewFailureFactor * was && budget_ratio > kLeastBudgetRatio);
  };
  if (leapt(old.rel_l2, now.rel_l2, now.budget_ratio))
    return fmt::format("relative L2 went from {:.1e} to {:.1e}", old.rel_l2, now.rel_l2);
  if (old.kind->rounding != now.kind->rounding) return std::nullopt;
  if (leapt(old.budget_ratio, now.budget_ratio, now.budget_ratio)) {
    return fmt::format("worst row went from {:.3g} to {:.3g} times its budget", old.budget_ratio,
                       now.budget_ratio);
  }
  if (leapt(old.lse_ratio, now.lse_ratio, now.lse_ratio)) {
    return fmt::format("log-sum-exp went from {:.3g} to {:.3g} times its budget", old.lse_ratio,
                       now.lse_ratio);
  }
  return std::nullopt;
}

/// Where a call has several outputs, the error of one may be small beside a known one of another.
std::vector<std::string> newly_wrong_outputs(const StoredResult& old, const StoredResult& now) {
  if (!old.kind->is_measured || !now.kind->is_measured || old.id != now.id ||
      old.kind->rounding != now.kind->rounding || old.output_hash == now.output_hash)
    return {};
  const Result before = old.whole();
  const Result after = now.whole();
  std::vector<std::string> names;
  for (const auto& [output, errors] : after.measured->outputs) {
    const auto& earlier = before.measured->outputs;
    const auto same = std::ranges::find(earlier, output, &OutputErrors::output);
    if (same == earlier.end() || errors.over_budget.count == 0) continue;
    const double was = same->errors.budget_ratio;
    const double factor = same->errors.over_budget.count == 0 ? kErrorFactor : kNewFailureFactor;
    if (std::isfinite(was) && !(errors.budget_ratio < factor * was))
      names.emplace_back(kind_of(output).name);
  }
  return names;
}

/// What makes a failure that keeps its verdict another one than before.
std::optional<std::string> aggravation(const StoredResult& before, const StoredResult& after,
                                       const FailurePolicy& policy) {
  if (const auto checks = newly_failed_checks(*before.kind, *after.kind, policy); !checks.empty())
    return "now also fails " + join(checks, ", ");
  if (const auto leap = error_leap(before, after)) return "its " + *leap;
  if (const auto outputs = newly_wrong_outputs(before, after); !outputs.empty())
    return "has a new error in " + join(outputs, ", ");
  return std::nullopt;
}

std::optional<Difference> lost_coverage(const StoredResult& before, const StoredResult* after) {
  const auto lost = [](std::string words) {
    return Difference{Change::coverage_lost, std::move(words)};
  };
  const ResultKind& old = *before.kind;
  if (!old.was_tested) return std::nullopt;
  if (after == nullptr) return lost(fmt::format("was {}, now not run", name_of(old.verdict)));
  const ResultKind& now = *after->kind;
  const bool turned_blind = old.verdict == Verdict::pass && now.verdict == Verdict::inconclusive;
  if (turned_blind || !now.was_tested) return step(Change::coverage_lost, before, *after);
  if (old.device == "gpu" && now.device == "cpu") return lost("ran on the GPU, now on the CPU");
  if (old.reruns_equal.has_value() && now.has_right_output() && !now.reruns_equal.has_value())
    return lost("had its reruns and invariants checked, and now ran with --repeat 0");
  return std::nullopt;
}

std::optional<std::string> slowdown(const char* clock, double before, double after, double least) {
  if (before <= 0 || after <= kTimeFactor * before || after - before < least) return std::nullopt;
  return fmt::format("{} time went from {:.3f} ms to {:.3f} ms", clock, before * 1e3, after * 1e3);
}

std::optional<Difference> time_change(const StoredResult& before, const StoredResult& after,
                                      const ChangeRules& rules) {
  if (rules.speed_factor && pace_of(before, after, *rules.speed_factor) == Pace::too_slow) {
    const CallTimes times = times_of(after);
    const SpeedLimit limit(times_of(before), times, *after.kind, *rules.speed_factor);
    return Difference{Change::too_slow, limit.excess_text(times)};
  }
  std::optional<std::string> words =
      slowdown("device", before.device_seconds, after.device_seconds, kLeastDeviceSeconds);
  if (!words) words = slowdown("wall", before.wall_seconds, after.wall_seconds, kLeastWallSeconds);
  if (words) return Difference{Change::slower, std::move(*words)};
  if (before.verdict() != Verdict::pass || after.verdict() != Verdict::slow) return std::nullopt;
  return step(Change::slower, before, after);
}

/// A path cannot be compared with kernels that were traced.
std::optional<std::string> kernel_change(const ResultKind& before, const ResultKind& after) {
  const std::span<const std::string> was = before.kernels_or_path();
  const std::span<const std::string> is = after.kernels_or_path();
  if (was.empty() || is.empty() || before.device != after.device ||
      before.kernels.empty() != after.kernels.empty() || std::ranges::is_permutation(was, is)) {
    return std::nullopt;
  }
  const std::vector<std::string> old(was.begin(), was.end());
  const std::vector<std::string> now(is.begin(), is.end());
  return "it " + kernel_change_text(names_not_in(now, old), names_not_in(old, now));
}

}  // namespace

ChangeRules change_rules(const StoredRun* baseline, const StoredRun& run) {
  ChangeRules rules{.policy = run.policy(), .extension = run.extension};
  if (baseline == nullptr) return rules;
  // Only a kernel's inputs come from the generators.
  rules.same_inputs =
      run.extension != nullptr || baseline->record.inputs_revision == run.record.inputs_revision;
  if (!why_times_differ(baseline->record, run.record)) rules.speed_factor = run.record.fail_slower;
  return rules;
}

std::optional<Difference> verdict_change(const StoredResult* before, const StoredResult* after,
                                         const ChangeRules& rules) {
  const FailurePolicy& policy = rules.policy;
  if (before != nullptr) {
    if (std::optional<Difference> loss = lost_coverage(*before, after)) return loss;
  }
  if (after == nullptr) return std::nullopt;
  const bool failed = before != nullptr && policy.fails(before->verdict());
  if (!policy.fails(after->verdict())) {
    if (!failed || !after->kind->was_tested) return std::nullopt;
    return step(Change::fixed, *before, *after);
  }
  const std::string verdict(name_of(after->verdict()));
  if (before == nullptr) return Difference{Change::new_failure, verdict, true};
  if (!failed || is_worse(before->verdict(), after->verdict()))
    return step(Change::new_failure, *before, *after);
  const auto worse = rules.same_inputs ? aggravation(*before, *after, policy) : std::nullopt;
  if (!worse) return Difference{Change::known_failure, verdict, true};
  return Difference{Change::new_failure,
                    fmt::format("was {}, and {}", name_of(before->verdict()), *worse), true};
}

std::vector<Difference> measured_changes(const StoredResult& before, const StoredResult& after,
                                         const ChangeRules& rules) {
  const ResultKind& old = *before.kind;
  const ResultKind& now = *after.kind;
  std::vector<Difference> found;
  if (rules.extension != nullptr) {
    const Result was = before.whole();
    const Result is = after.whole();
    if (was.extension != nullptr && is.extension != nullptr) {
      if (auto slower = rules.extension->slowdown(was, is, kTimeFactor))
        found.push_back({Change::slower, std::move(*slower)});
    }
  }
  if (std::optional<std::string> moved = kernel_change(old, now))
    found.push_back({Change::kernel_changed, std::move(*moved)});
  if (!old.is_measured || !now.is_measured || old.device != now.device) return found;
  // Of course the output of a new failure or a fix has changed.
  const bool stands_alike = rules.policy.fails(old.verdict) == rules.policy.fails(now.verdict);
  if (stands_alike && rules.same_inputs && before.output_hash != after.output_hash) {
    if ((old.verdict == Verdict::pass && now.verdict == Verdict::drift) ||
        (after.rel_l2 > kErrorFactor * before.rel_l2 && after.budget_ratio > kLeastBudgetRatio)) {
      found.push_back(
          {Change::error_grown,
           fmt::format("relative L2 went from {:.1e} to {:.1e}, and is {:.3g} of its budget",
                       before.rel_l2, after.rel_l2, after.budget_ratio)});
    }
    if (old.reruns_equal == true) {
      found.push_back({Change::bits_changed, "the output's hash went from " +
                                                 hex64(before.output_hash) + " to " +
                                                 hex64(after.output_hash)});
    }
  }
  std::optional<Difference> slower = time_change(before, after, rules);
  if (slower && (stands_alike || slower->change == Change::too_slow))
    found.push_back(std::move(*slower));
  return found;
}

}  // namespace attndiff
