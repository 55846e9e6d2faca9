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
  return is_telescope(problem.inputs.generator) ? audit_rows(problem)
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
  std::vector<double> closed(problem_.head_dim);
  const double closed_budget =
      row_budget(problem_, telescope_oracle(problem_, row, closed), {}).rounding;
  const double budget = row_budget(problem_, stats, {}).rounding;
  double squares = 0;
  for (size_t c = 0; c < closed.size(); ++c) squares += std::pow(closed[c] - authority[c], 2);
  const bool agrees = std::sqrt(squares) + std::abs(closed_budget - budget) <= kAgreement * budget;
  if (!agrees) disagree("the telescope's closed form", row);
}

ErrorTally Reference::judge(const RunReply& reply, const Method& method) {
  const bool screened = is_telescope(problem_.inputs.generator);
  if (reply.values.size() != (rows_.size() + (screened ? 1 : 0)) * problem_.head_dim) {
    throw std::runtime_error("a worker sent back the wrong number of rows");
  }
  const auto actual = [&](size_t i) {
    return std::span(reply.values).subspan(i * problem_.head_dim, problem_.head_dim);
  };
  if (!truth_) {
    truth_ = eigen_oracle(problem_, rows_);
    for (size_t i = 0; screened && i < rows_.size(); ++i)
      audit_closed_form(rows_[i], truth_->output(i), truth_->stats[i]);
  }
  ErrorTally tally;
  for (size_t i = 0; i < rows_.size(); ++i) {
    tally.add(rows_[i], actual(i), truth_->output(i),
              row_budget(problem_, truth_->stats[i], method));
  }
  if (!screened) return tally;

  // The worker screened every row, in a process that it shares with the kernel. Judge its worst row
  // again here, and with Eigen if a failure hangs on it.
  const ErrorTally& all = reply.scan.screened;
  std::vector<double> worst(problem_.head_dim);
  const RowStats stats = telescope_oracle(problem_, all.worst_row, worst);
  tally.add(all.worst_row, actual(rows_.size()), worst, row_budget(problem_, stats, method));
  if (all.budget_ratio > 1) {
    const Truth authority = eigen_oracle(problem_, {&all.worst_row, 1});
    audit_closed_form(all.worst_row, authority.output(0), authority.stats[0]);
  }
  const bool agrees =
      tally.budget_ratio == all.budget_ratio ||
      std::abs(tally.budget_ratio - all.budget_ratio) <= 2 * kAgreement * (1 + all.budget_ratio);
  if (!agrees || all.rows != problem_.row_count())
    disagree("a worker's screening", tally.worst_row);
  return all;
}

}  // namespace attndiff
