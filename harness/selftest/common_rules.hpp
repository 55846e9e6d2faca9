// The pass rules that most test suites use, for comparison with the harness's own.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "harness/judge/lineup/implementation.hpp"

namespace attndiff::selftest {

inline constexpr std::array<std::string_view, 3> kCommonRuleNames = {
    "allclose at 1e-2", "relative L2 <= 2.2%", "max error <= 2x a naive kernel's"};

/// Whether each rule fails the output.
using RuleAlarms = std::array<bool, kCommonRuleNames.size()>;

/// A NaN fails every rule, unless the truth has one there too; and so does the lack of one.
RuleAlarms apply_common_rules(std::span<const float> actual, std::span<const double> truth,
                              std::span<const float> naive);

/// Runs the case, and applies the rules to up to 256 rows of each call's output. Nothing if a call
/// gave no output.
std::optional<RuleAlarms> try_common_rules(const Case& c, Implementation& implementation);

}  // namespace attndiff::selftest
