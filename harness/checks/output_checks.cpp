#include "harness/checks/output_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cases/text.hpp"

namespace attndiff {
namespace {

struct Finding {
  Verdict verdict = Verdict::pass;
  std::string message;
};

/// Nothing where the check does not apply.
using Outcome = std::optional<Finding>;

constexpr const char* kRerunOutput = "rerun_output";

Finding wrong(std::string message) {
  return {Verdict::wrong, std::move(message)};
}

Finding no_rows_may(const char* fault, const RowSpan& rows, const Evidence& evidence) {
  if (rows.count == 0) return {};
  return wrong(
      at_stage(evidence.stage_of_fault,
               fmt::format("{} in {} of {} ({})", fault, with_commas(rows.count),
                           counted(evidence.measured.rows_total, "row"), rows.place_text())));
}

Outcome written(const Evidence& evidence, const PassRule& /*rule*/) {
  return no_rows_may("output never written", evidence.unwritten, evidence);
}

Outcome finite(const Evidence& evidence, const PassRule& /*rule*/) {
  return no_rows_may("NaN or infinity", evidence.not_finite, evidence);
}

Outcome nan_kept(const Evidence& evidence, const PassRule& rule) {
  if (!rule.has_nan_input) return std::nullopt;
  return no_rows_may("a NaN in the input did not reach the output", evidence.nan_lost, evidence);
}

Outcome guards(const Evidence& evidence, const PassRule& /*rule*/) {
  if (evidence.guard_damage.empty() && !evidence.guards_seen) return std::nullopt;
  return evidence.guard_damage.empty() ? Finding{} : wrong(evidence.guard_damage);
}

std::string excess_text(double ratio) {
  return std::isfinite(ratio) ? fmt::format("the worst by {:.4g}x", ratio)
                              : "the worst is not finite";
}

Outcome budget(const Evidence& evidence, const PassRule& /*rule*/) {
  const ErrorTally& errors = evidence.measured.errors;
  if (errors.budget_ratio <= 1) return Finding{};
  return Finding{
      errors.drift_ratio <= 1 ? Verdict::drift : Verdict::wrong,
      at_stage(evidence.stage_of_fault,
               fmt::format("{} of {} over budget ({}); {}, with relative L2 up to {:.2g}",
                           with_commas(errors.over_budget.count),
                           counted(errors.rows, "checked row"), errors.over_budget.place_text(),
                           excess_text(errors.budget_ratio), errors.worst_row_rel_l2))};
}

Outcome lse(const Evidence& evidence, const PassRule& /*rule*/) {
  const ErrorTally& errors = evidence.measured.errors;
  if (errors.lse_ratio < 0) return std::nullopt;
  if (errors.lse_ratio <= 1) return Finding{};
  return wrong(
      at_stage(evidence.stage_of_fault,
               fmt::format("the log-sum-exp of {} is over budget ({}); {}",
                           counted(errors.lse_over_budget.count, "row"),
                           errors.lse_over_budget.place_text(), excess_text(errors.lse_ratio))));
}

Outcome max_rel_l2(const Evidence& evidence, const PassRule& rule) {
  if (!rule.max_rel_l2) return std::nullopt;
  const double rel_l2 = evidence.measured.errors.rel_l2();
  if (rel_l2 <= *rule.max_rel_l2) return Finding{};
  return wrong(fmt::format("relative L2 is {:.3g}, over the suite's max_rel_l2 of {}", rel_l2,
                           *rule.max_rel_l2));
}

Outcome reruns(const Evidence& evidence, const PassRule& rule) {
  if (!rule.promises.reruns || !evidence.measured.reruns_equal) return std::nullopt;
  if (*evidence.measured.reruns_equal) return Finding{};
  return wrong(
      "a rerun on the same buffers gave other bits: a race, or state kept from another call; if it "
      "is "
      "by design, set `promises: {reruns: false}` in the implementation's config");
}

/// Reruns that may differ in their bits must still be right.
Outcome rerun_output(const Evidence& evidence, const PassRule& rule) {
  const auto check = std::ranges::find(evidence.named_checks, kRerunOutput, &WorkerCheck::name);
  if (rule.promises.reruns || check == evidence.named_checks.end()) return std::nullopt;
  return check->fault.empty() ? Finding{} : wrong(check->fault);
}

Outcome output_beside_nan(const Evidence& evidence, const PassRule& rule) {
  const auto check = std::ranges::find(evidence.named_checks, kOutputBesideNan, &WorkerCheck::name);
  if (rule.promises.reruns || !rule.promises.nan_padding || check == evidence.named_checks.end())
    return std::nullopt;
  return check->fault.empty() ? Finding{} : wrong("with NaN in the unused slots: " + check->fault);
}

Outcome state(const Evidence& evidence, const PassRule& /*rule*/) {
  if (!evidence.other_contents_fault) return std::nullopt;
  return evidence.other_contents_fault->empty() ? Finding{} : wrong(*evidence.other_contents_fault);
}

/// A budget must be able to fail.
void check_sensitivity(const ErrorTally& errors, const PassRule& rule, Result& result) {
  constexpr int64_t kRowsForEachBlind = 10;
  if (errors.nonzero_rows == 0 || !result.has_right_output()) return;
  if (errors.blind_rows * kRowsForEachBlind <= errors.nonzero_rows)
    return result.add_check(kSensitivityCheck, Verdict::pass, "");
  result.add_remark(
      kSensitivityCheck, Verdict::inconclusive,
      fmt::format("the budget is so wide that zeros would pass in {} of {}",
                  with_commas(errors.blind_rows), counted(errors.nonzero_rows, "row")),
      rule.policy);
}

struct Check {
  const char* name;
  Outcome (*run)(const Evidence&, const PassRule&);
};

/// Where several fail, the first gives the message, so causes come before their symptoms.
constexpr std::array kChecks = {Check{"written", written},
                                Check{"finite", finite},
                                Check{"guards", guards},
                                Check{"nan", nan_kept},
                                Check{"budget", budget},
                                Check{"lse", lse},
                                Check{"max_rel_l2", max_rel_l2},
                                Check{"state", state},
                                Check{"reruns", reruns},
                                Check{kRerunOutput, rerun_output},
                                Check{"nan_padding", output_beside_nan}};

/// A comparison of bits is always recorded. It is a check only where it was promised, and can be
/// made only of an implementation whose reruns agree.
void check_invariant(const WorkerCheck& check, const PromiseName& promise, const Promises& promises,
                     Result& result, Measurement& measured) {
  if (!promises.reruns) return;
  measured.same_bits.emplace_back(check.name, check.fault.empty());
  if (!(promises.*promise.made)) return;
  result.add_check(check.name, check.fault.empty() ? Verdict::pass : Verdict::wrong,
                   check.fault + "; this breaks the promise `" + check.name + "`");
}

}  // namespace

void check_output(const Evidence& evidence, const PassRule& rule, Result& result) {
  Measurement& measured = result.measured.emplace(evidence.measured);
  for (const WorkerCheck& check : evidence.named_checks) {
    if (find_promise(check.name) == nullptr && check.name != kRerunOutput &&
        check.name != kOutputBesideNan)
      result.add_check(check.name, check.fault.empty() ? Verdict::pass : Verdict::wrong,
                       check.fault);
  }
  for (const Check& check : kChecks) {
    if (const Outcome outcome = check.run(evidence, rule))
      result.add_check(check.name, outcome->verdict, outcome->message);
  }
  for (const WorkerCheck& check : evidence.named_checks) {
    if (const PromiseName* promise = find_promise(check.name))
      check_invariant(check, *promise, rule.promises, result, measured);
  }
  check_sensitivity(measured.errors, rule, result);
}

void add_other_contents(const Evidence& other, Evidence& evidence) {
  std::string& fault = evidence.other_contents_fault ? *evidence.other_contents_fault
                                                     : evidence.other_contents_fault.emplace();
  Result result;
  check_output(other, {}, result);
  if (fault.empty() && result.verdict == Verdict::wrong)
    fault = at_stage(evidence.stage, at_stage(kWithOtherContents, result.message));
}

}  // namespace attndiff
