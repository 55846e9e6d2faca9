#pragma once

#include "harness/explain/explanation.hpp"
#include "harness/operators/expected_rows.hpp"

namespace attndiff::explain {

/// The call that fails in the smallest case, with all that is needed to make it again.
struct Recording {
  /// Why there is no call; empty if there is one.
  std::string obstacle;
  /// Why making the call may not show the failure.
  std::vector<std::string> caveats;

  Case axes;
  std::optional<Problem> problem;     // nothing unless it is a softmax over ranges of keys
  std::vector<RowId> rows;            // those to check
  std::vector<uint8_t> kept;          // the dropout mask that they are to be checked under
  std::vector<ExpectedRows> outputs;  // in place of those three, where the call has several
  Method method;
  std::string code_path;
  CallRecord call;
  /// Where `call` fails only on a plan that has been run before: that run.
  std::optional<CallRecord> earlier;
  /// What it wrote, where no expected rows can show that this is wrong.
  std::optional<CallRecord> bad_output;

  /// A second call, whose `fixed_rows` must have the first one's bits, and its case.
  std::optional<CallRecord> twin;
  Case twin_axes;
  std::string twin_code_path;

  bool has_expected_rows() const { return problem || !outputs.empty(); }
};

Recording record_failure(const Explanation& explanation, Implementation& implementation,
                         const Settings& settings);

}  // namespace attndiff::explain
