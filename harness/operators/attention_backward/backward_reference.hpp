#pragma once

#include "harness/operators/reference.hpp"
#include "oracles/attention_backward/gradient_oracle.hpp"

namespace attndiff {

/// The true gradients of one problem, worked out when the first output needs them and kept for the
/// rest.
class BackwardReference final : public Reference {
 public:
  BackwardReference(Problem problem, RowWish wish) : problem_(std::move(problem)), wish_(wish) {}
  /// The rows come in the order of gradients_of().
  BackwardReference(Problem problem, std::vector<RowId> rows)
      : problem_(std::move(problem)), rows_(std::move(rows)) {}

  const Problem& problem() const { return problem_; }

  const std::vector<RowId>& rows() const override;
  Findings judge(const Case& c, const RunReply& reply, const Method& method) override;
  std::unique_ptr<Reference> of_other_contents(const Case& c) const override;
  bool reveals(const Case& without, const Method& method) const override;
  const Problem* problem_for_gpu() const override;
  std::shared_ptr<GpuJudge> gpu_judge(OracleLink& link, const Case& c,
                                      const std::vector<RowId>& queries) const override;
  std::optional<Inspection> inspect(const RunReply& reply, const Method& method) override;
  void add_row(const RowId& row) override;
  std::vector<ExpectedRows> expected_rows(const Case& c, const RunReply& reply,
                                          const Rounding& rounding) override;

  /// Eigen's, of the rows.
  const GradientTruth& truth(const RunReply& reply, const Rounding& rounding);

 private:
  Problem problem_;
  RowWish wish_;
  mutable std::optional<std::vector<RowId>> rows_;
  std::optional<GradientTruth> truth_;
  std::vector<std::string> declared_;  // the rounding that its budgets are for
  std::vector<uint8_t> kept_;          // the dropout mask that it is under
};

/// The errors in those of `rows` that belong to `output`. `values` has all of their channels.
ErrorTally errors_of(Output output, std::span<const RowId> rows, const GradientTruth& truth,
                     std::span<const float> values);

References backward_references(const Case& c, RowWish rows);

}  // namespace attndiff
