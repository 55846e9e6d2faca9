#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reports/store/result.hpp"

namespace attndiff {

/// The parts of a result that thousands of a sweep's results have in common.
struct ResultKind {
  explicit ResultKind(const Result& result);

  std::string implementation;
  std::string device;
  Verdict verdict;
  bool in_scope;
  bool was_tested;
  bool is_measured;
  bool has_message;
  std::optional<bool> reruns_equal;
  std::vector<std::string> rounding;
  std::vector<CheckOutcome> checks;
  std::string path;
  std::vector<std::string> kernels;
  std::string untested_reason;  // its message without the digits, if it was not tested
  /// Of stored results: equal for commands that differ only in that each names its own case, and 0
  /// for any other.
  uint64_t command_key = 0;

  bool has_right_output() const { return is_measured && !always_fails(verdict); }
  /// As kernels_of() a result.
  std::span<const std::string> kernels_or_path() const;
  /// Nothing if that check was not made.
  std::optional<Verdict> outcome_of(std::string_view check) const;

  size_t hash() const;
  bool operator==(const ResultKind&) const = default;
};

}  // namespace attndiff
