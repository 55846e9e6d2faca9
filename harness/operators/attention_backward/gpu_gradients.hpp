#pragma once

#include "cases/attention_backward/gradient_rows.hpp"
#include "harness/operators/attention_backward/backward_reference.hpp"
#include "harness/operators/gpu_judge.hpp"

namespace attndiff {

/// The driver's side of the GPU oracle of gradients, which judges every row of each.
///
/// Eigen audits rows of dq by itself. A row of dk or dv needs the forward pass of every query that
/// sees its key, so Eigen takes those queries' terms from the oracle. The rows of dq
/// vouch for them: a query with wrong terms has a wrong row.
class GpuGradients final : public GpuJudge {
 public:
  /// `audited` are in the order of gradients_of().
  GpuGradients(OracleLink& link, const Case& c, Problem problem, std::vector<RowId> audited);

  std::optional<Findings> judge(const Case& c, const RunReply& reply,
                                const Method& method) override;
  Reference& audited() override { return audit_; }
  Findings judge_audited(const Case& c, const RunReply& reply, const Method& method) override;
  bool audit(const Rounding& rounding) override;

 private:
  /// Of `rows`. It throws NoAnswer, like the others here.
  GradientTruth eigen_truth(std::span<const RowId> rows, const Rounding& rounding);
  const GradientTruth& audited_truth(const Rounding& rounding);
  OracleReply ask(std::vector<RowId> rows, const Rounding& rounding, bool judges);
  OracleReply ask_and_audit(Output output, const Rounding& rounding, bool judges);
  ErrorTally judge_gradient(const GradientRows& gradient, const RunReply& reply,
                            const Rounding& rounding);

  BackwardReference audit_;
  std::optional<GradientTruth> truth_;
  std::vector<std::string> declared_;  // the rounding that its budgets are for
};

/// Whether the oracle agrees with Eigen on small cases that reach each of its kernels.
bool passes_gradient_trial(OracleLink& link);

}  // namespace attndiff
