#include "reports/store/result_kind.hpp"

#include <algorithm>

#include "numeric/hash.hpp"

namespace attndiff {

ResultKind::ResultKind(const Result& result)
    : implementation(result.implementation),
      device(result.device),
      verdict(result.verdict),
      in_scope(result.in_scope),
      was_tested(result.was_tested()),
      is_measured(result.measured.has_value()),
      has_message(!result.message.empty()),
      rounding(result.rounding),
      checks(result.checks) {
  if (result.measured) {
    reruns_equal = result.measured->reruns_equal;
    path = result.measured->path;
    kernels = result.measured->kernels;
  }
  if (was_tested) return;
  untested_reason = result.message;
  std::erase_if(untested_reason, [](char letter) { return letter >= '0' && letter <= '9'; });
}

std::span<const std::string> ResultKind::kernels_or_path() const {
  if (!kernels.empty() || path.empty()) return kernels;
  return {&path, 1};
}

std::optional<Verdict> ResultKind::outcome_of(std::string_view check) const {
  const auto found = std::ranges::find(checks, check, &CheckOutcome::name);
  return found == checks.end() ? std::nullopt : std::optional(found->verdict);
}

size_t ResultKind::hash() const {
  const std::hash<std::string> of_text;
  uint64_t sum = hash_of(of_text(implementation), verdict, command_key, of_text(path),
                         of_text(untested_reason));
  for (const CheckOutcome& check : checks) sum = hash_of(sum, check.name.size(), check.verdict);
  for (const std::string& name : kernels) sum = hash_at(sum, of_text(name));
  return sum;
}

}  // namespace attndiff
