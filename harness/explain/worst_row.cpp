#include "harness/explain/worst_row.hpp"

#include "harness/operators/softmax/softmax_reference.hpp"

namespace attndiff::explain {
namespace {

/// A result does not say which of its calls drifted, so each is made and judged again.
std::optional<RowOfCall> find_drifting_call(const Case& c, const std::vector<Problem>& problems,
                                            Implementation& implementation) {
  for (int64_t index = 0; index < std::ssize(problems); ++index) {
    SoftmaxReference reference(problems[index], RowWish{implementation.settings().rows});
    const RunReply reply = implementation.run({case_text(c), index, reference.rows()});
    if (reply.status != RunStatus::done) break;
    const Method method = method_of(implementation.rounding_for(c), c, reply.splits);
    const ErrorTally errors = reference.judge(c, reply, method).errors;
    if (errors.budget_ratio > 1) return RowOfCall{index, errors.worst_row};
  }
  return std::nullopt;
}

}  // namespace

std::optional<RowOfCall> find_worst_row(const Explanation& explanation,
                                        Implementation& implementation) {
  if (explanation.wrong_output) {
    const Sample& wrong = explanation.wrong_output->worst();
    return RowOfCall{wrong.problem_index, wrong.rows[wrong.worst_row()]};
  }
  const Result& failure = explanation.smallest;
  if (failure.verdict != Verdict::drift || !failure.measured) return std::nullopt;
  const std::vector<Problem> problems = problems_of(failure.axes);
  if (problems.size() == 1) return RowOfCall{0, failure.measured->errors.worst_row};
  try {
    return find_drifting_call(failure.axes, problems, implementation);
  } catch (const WorkerLost&) {
    return std::nullopt;
  }
}

}  // namespace attndiff::explain
