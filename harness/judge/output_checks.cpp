#include "harness/judge/output_checks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cases/text.hpp"
#include "harness/judge/checks/table.hpp"

namespace attndiff {
namespace {

/// A budget must be able to fail, in each output. One that has only a row for each head is left to
/// the whole, since any one number may be near zero by chance.
void check_sensitivity(const Measurement& measured, const PassRule& rule, Result& result) {
  constexpr int64_t kRowsForEachBlind = 10;
  if (measured.errors.nonzero_rows == 0 || !result.has_right_output()) return;
  std::vector<OutputErrors> parts = measured.outputs;
  parts.push_back({Output::out, measured.errors});
  const auto blind = std::ranges::find_if(parts, [](const OutputErrors& part) {
    return !kind_of(part.output).position.empty() &&
           part.errors.blind_rows * kRowsForEachBlind > part.errors.nonzero_rows;
  });
  if (blind == parts.end()) return result.add_check(kSensitivityCheck, Verdict::pass, "");
  const auto& [output, errors] = *blind;
  result.add_remark(
      kSensitivityCheck, Verdict::inconclusive,
      fmt::format("the budget is so wide that zeros would pass in {} of {}{}",
                  with_commas(errors.blind_rows), counted(errors.nonzero_rows, "row"),
                  output == Output::out ? "" : std::string(" of ") + kind_of(output).name),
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
    if (check.basis == WorkerCheck::Basis::fact &&
        (!is_promise(check.name) || rule.promises.makes(check.name)))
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
  check_sensitivity(evidence.measured, rule, result);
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
