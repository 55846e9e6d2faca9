// When a quicker oracle says the same as Eigen.
#pragma once

#include <string>

#include "oracles/error_tally.hpp"

namespace attndiff {

/// Two fp64 oracles may differ by this share of a budget.
inline constexpr double kAgreement = 1e-3;

struct TrueRow {
  std::span<const double> output;
  const RowStats& stats;
};

/// In the channels, the log-sum-exp and the budget.
bool rows_agree(const Problem& problem, const Method& method, TrueRow authority, TrueRow other);

/// The same of a screen, which is less exact.
bool screen_agrees(const Problem& problem, const Method& method, TrueRow authority,
                   TrueRow screened);

/// `some` are rows of `all` that were judged again. None of them may be worse than the worst of
/// `all`.
bool is_no_worse(const ErrorTally& some, const ErrorTally& all);

/// Whether a ratio to a budget is above another by more than two oracles may differ.
bool exceeds(double ratio, double other);

/// "sequence 0, head 3, query 521"
std::string row_text(const RowId& row);

}  // namespace attndiff
