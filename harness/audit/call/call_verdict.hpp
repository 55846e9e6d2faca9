#pragma once

#include "harness/audit/call/call_values.hpp"
#include "harness/judge/evidence.hpp"
#include "harness/operators/given_outputs.hpp"
#include "oracles/rounding.hpp"
#include "reports/store/result.hpp"

namespace attndiff::audit {

struct CallVerdict {
  Result result{};  // with no case and no implementation
  /// By sequence, then query, then head.
  std::optional<RowId> first_bad_row{};
  bool has_bad_inputs = false;  // NaN or infinity
};

/// What the checks make of rows that were read from somebody else's call.
Result result_of(Evidence evidence, const Rounding& rounding);

/// Judges `count` rows, and all of them if any of those is wrong. Rows whose inputs hold NaN or
/// infinity are not judged, and make a result that is otherwise right inconclusive.
CallVerdict judge_rows_of(const CallValues& call, int64_t count, const Rounding& rounding);

/// For an operator that reads its own outputs, as GivenOutputs says. Any input that holds NaN or
/// infinity makes the result inconclusive. Throws InputError.
CallVerdict judge_outputs_by(GivenJudge judge, const attndiff_call& call, const CallValues& values,
                             int64_t forward_rows, const Rounding& rounding);

}  // namespace attndiff::audit
