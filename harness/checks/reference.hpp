#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "harness/worker/messages.hpp"
#include "oracles/eigen_oracle.hpp"

namespace attndiff {

/// How many rows go to an oracle; nothing for as many as is quick.
using RowChoice = std::optional<int64_t>;
inline constexpr int64_t kAllRows = std::numeric_limits<int64_t>::max();

/// The truth of one problem, worked out when the first output needs it and kept for the rest.
class Reference {
 public:
  Reference(Problem problem, RowChoice row_choice, bool for_host_kernel = false)
      : problem_(std::move(problem)), row_choice_(row_choice), for_host_kernel_(for_host_kernel) {}
  Reference(Problem problem, std::vector<RowId> rows)
      : problem_(std::move(problem)), rows_(std::move(rows)) {}

  const Problem& problem() const { return problem_; }
  /// Those that a worker must send back.
  const std::vector<RowId>& rows() const;
  /// Eigen's, of those rows, with all that a budget under this rounding reads.
  const Truth& truth(const Rounding& rounding);
  bool has_truth() const { return truth_.has_value(); }

  /// Throws std::runtime_error if Eigen contradicts the closed form or the worker's screening: then
  /// no verdict can be trusted.
  ErrorTally judge(const RunReply& reply, const Method& method, bool with_lse = false);

 private:
  void audit_closed_form(const RowId& row, std::span<const double> authority,
                         const RowStats& stats) const;

  Problem problem_;
  RowChoice row_choice_;
  bool for_host_kernel_ = false;
  mutable std::optional<std::vector<RowId>> rows_;
  std::optional<Truth> truth_;
  bool has_octaves_ = false;
};

}  // namespace attndiff
