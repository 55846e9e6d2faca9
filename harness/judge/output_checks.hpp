#pragma once

#include "harness/judge/checks/check.hpp"

namespace attndiff {

/// Adds each check that applies to the result, and with them its verdict and message.
void check_output(const Evidence& evidence, const PassRule& rule, Result& result);

/// Adds to the evidence what would make a result `wrong` in the reply's call with other contents,
/// if it has one.
void judge_other_call(const Case& c, const Rounding& rounding, Reference& other,
                      const RunReply& reply, Evidence& evidence);

/// The same for the call itself, with all that its reference finds.
void judge_call(const Case& c, const Rounding& rounding, Reference& own, const RunReply& reply,
                Evidence& evidence);

}  // namespace attndiff
