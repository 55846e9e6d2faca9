#pragma once

#include "harness/operators/reference.hpp"
#include "harness/operators/softmax/host_screen.hpp"

namespace attndiff {

/// The truth of one problem, worked out when the first output needs it and kept for the rest.
class SoftmaxReference final : public Reference {
 public:
  SoftmaxReference(Problem problem, RowWish wish);
  SoftmaxReference(Problem problem, std::vector<RowId> rows)
      : problem_(std::move(problem)), rows_(std::move(rows)) {}

  const Problem& problem() const { return problem_; }
  /// How many rows the host must hold because they were asked for; nothing if it chooses itself.
  RowChoice asked_rows() const { return wish_.count; }

  std::string label() const override { return problem_.step ? problem_.step->label() : ""; }
  const std::vector<RowId>& rows() const override;
  std::unique_ptr<Reference> of_other_contents(const Case& c) const override;
  bool reveals(const Case& without, const Method& method) const override;
  SoftmaxReference* as_softmax() override { return problem_.dropout > 0 ? nullptr : this; }
  const Problem* problem_for_gpu() const override {
    return problem_.dropout > 0 ? nullptr : &problem_;
  }

  Findings judge(const Case& c, const RunReply& reply, const Method& method) override {
    return {problem_.row_count(), errors_in(reply, method, c.lse)};
  }

  /// Eigen's, of the rows, with all that a budget under this rounding reads.
  const Truth& truth(const Rounding& rounding);
  /// Works out what judge() needs before there is an output: the screen's rows, or else the truth.
  void prepare(const Rounding& rounding);
  bool has_truth() const { return truth_.has_value(); }

 private:
  /// How many rows Eigen would judge alone, and how many the screen takes, which may be none.
  int64_t rows_without_screen() const;
  int64_t rows_with_screen() const;
  ErrorTally errors_in(const RunReply& reply, const Method& method, bool with_lse);
  void audit_closed_form(const RowId& row, std::span<const double> authority,
                         const RowStats& stats) const;

  Problem problem_;
  RowWish wish_;
  mutable std::optional<std::vector<RowId>> rows_;
  std::optional<ScreenedJudge> screened_;
  std::optional<Truth> truth_;
  std::vector<uint8_t> kept_;  // the dropout mask that the truth is under
  bool has_octaves_ = false;
};

References softmax_references(const Case& c, RowWish rows);

}  // namespace attndiff
