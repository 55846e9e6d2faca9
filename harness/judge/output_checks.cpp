#include "harness/judge/output_checks.hpp"

#include <fmt/format.h>

#include "cases/text.hpp"
#include "harness/judge/checks/table.hpp"

namespace attndiff {
namespace {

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

/// A comparison of bits is always recorded, but is a check only where it was promised. A scan
/// stands in for it where reruns need not agree.
void check_later_run(const WorkerCheck& check, const Promises& promises, Result& result) {
  const bool compares_bits = check.basis == WorkerCheck::Basis::bits;
  if (compares_bits != promises.makes(kRerunsPromise)) return;
  if (compares_bits) result.measured->same_bits.emplace_back(check.name, check.fault.empty());
  if (!is_promise(check.name)) {
    result.add_check(check.name, wrong_if_any(check.fault).verdict, check.fault);
  } else if (promises.makes(check.name)) {
    result.add_check(check.name, wrong_if_any(check.fault).verdict,
                     check.fault + "; this breaks the promise `" + check.name + "`");
  }
}

}  // namespace

void check_output(const Evidence& evidence, const PassRule& rule, Result& result) {
  result.measured = evidence.measured;
  for (const WorkerCheck& check : evidence.named_checks) {
    if (check.basis == WorkerCheck::Basis::fact)
      result.add_check(check.name, wrong_if_any(check.fault).verdict, check.fault);
  }
  for (const Check& check : check_table()) {
    if (const CheckResult found = check.run(evidence, rule))
      result.add_check(check.name, found->verdict, found->message);
  }
  for (const WorkerCheck& check : evidence.named_checks) {
    if (check.basis == WorkerCheck::Basis::bits || check.basis == WorkerCheck::Basis::scan)
      check_later_run(check, rule.promises, result);
  }
  for (const WorkerCheck& check : evidence.named_checks) {
    if (check.basis == WorkerCheck::Basis::blind && result.has_right_output())
      result.add_remark(check.name, Verdict::inconclusive, check.fault, rule.policy);
  }
  check_sensitivity(evidence.measured.errors, rule, result);
}

void judge_call(const Case& c, const Rounding& rounding, Reference& own, const RunReply& reply,
                Evidence& evidence) {
  evidence.add(reply, own.judge(c, reply, method_of(rounding, c, reply.splits)));
}

void judge_other_call(const Case& c, const Rounding& rounding, Reference& other,
                      const RunReply& reply, Evidence& evidence) {
  if (reply.other.empty()) return;
  Evidence seen;
  judge_call(c, rounding, other, reply.other.front(), seen);
  Result result;
  check_output(seen, {}, result);
  std::string& fault = evidence.other_contents_fault ? *evidence.other_contents_fault
                                                     : evidence.other_contents_fault.emplace();
  if (fault.empty() && result.verdict == Verdict::wrong)
    fault = at_stage(evidence.stage, at_stage(kWithOtherContents, result.message));
}

}  // namespace attndiff
