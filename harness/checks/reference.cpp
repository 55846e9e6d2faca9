#include "harness/checks/reference.hpp"

#include <cmath>
#include <stdexcept>

#include "oracles/row_sample.hpp"
#include "oracles/telescope_oracle.hpp"

namespace attndiff {
namespace {

/// The two fp64 oracles may differ by this share of a budget.
constexpr double kAgreement = 1e-3;

std::vector<RowId> chosen_rows(const Problem& problem, RowChoice choice) {
  if (choice) return sample_rows(problem, *choice);
  return problem.has_closed_form() ? audit_rows(problem)
                                   : sample_rows(problem, affordable_rows(problem));
}

[[noreturn]] void disagree(const std::string& with, const RowId& row) {
  throw std::runtime_error("the Eigen oracle contradicts " + with + " at sequence " +
                           std::to_string(row.sequence) + ", head " + std::to_string(row.head) +
                           ", query " + std::to_string(row.query) +
                           "; this is a fault of attndiff or of its build");
}

}  // namespace

Reference::Reference(Problem problem, RowChoice row_choice)
    : problem_(std::move(problem)), rows_(chosen_rows(problem_, row_choice)) {}

void Reference::audit_closed_form(const RowId& row, std::span<const double> authority,
                                  const RowStats& stats) const {
  std::vector<double> closed(problem_.v_head_dim);
  const RowStats closed_stats = telescope_oracle(problem_, row, closed);
  const double closed_budget = row_budget(problem_, closed_stats, {}).rounding;
  const double budget = row_budget(problem_, stats, {}).rounding;
  double squares = 0;
  for (size_t c = 0; c < closed.size(); ++c) squares += std::pow(closed[c] - authority[c], 2);
  const bool agrees = std::sqrt(squares) + std::abs(closed_budget - budget) <= kAgreement * budget;
  const bool same_lse = closed_stats.log_sum_exp == stats.log_sum_exp ||
                        std::abs(closed_stats.log_sum_exp - stats.log_sum_exp) <
                            1e-9 * (1 + std::abs(stats.log_sum_exp));
  if (!agrees || !same_lse) disagree("the telescope's closed form", row);
}

ErrorTally Reference::judge(const RunReply& reply, const Method& method, bool with_lse) {
  if (problem_.row_count() == 0) return {};
  const bool screened = problem_.has_closed_form();
  const size_t width = problem_.v_head_dim + (with_lse ? 1 : 0);
  if (reply.values.size() != (rows_.size() + (screened ? 1 : 0)) * width) {
    throw std::runtime_error("a worker sent back the wrong number of rows");
  }
  const auto actual = [&](size_t i) { return std::span(reply.values).subspan(i * width, width); };
  if (!truth_) {
    truth_ = eigen_oracle(problem_, rows_);
    for (size_t i = 0; screened && i < rows_.size(); ++i)
      audit_closed_form(rows_[i], truth_->output(i), truth_->stats[i]);
  }
  ErrorTally tally;
  for (size_t i = 0; i < rows_.size(); ++i) {
    tally.judge(problem_, rows_[i], actual(i), truth_->output(i), truth_->stats[i], method);
  }
  if (!screened) return tally;

  // The worker screened every row, in a process that it shares with the kernel. Judge its worst row
  // again here, and with Eigen if a failure hangs on it.
  const ErrorTally& all = reply.scan.screened;
  std::vector<double> worst(problem_.v_head_dim);
  const RowStats stats = telescope_oracle(problem_, all.worst_row, worst);
  tally.judge(problem_, all.worst_row, actual(rows_.size()), worst, stats, method);
  if (all.budget_ratio > 1) {
    const Truth authority = eigen_oracle(problem_, {&all.worst_row, 1});
    audit_closed_form(all.worst_row, authority.output(0), authority.stats[0]);
  }
  const bool agrees =
      tally.budget_ratio == all.budget_ratio ||
      std::abs(tally.budget_ratio - all.budget_ratio) <= 2 * kAgreement * (1 + all.budget_ratio);
  if (!agrees || tally.lse_ratio > all.lse_ratio * (1 + kAgreement) + kAgreement ||
      all.rows != problem_.row_count())
    disagree("a worker's screening", tally.worst_row);
  return all;
}

}  // namespace attndiff
