#include "reports/formats/result_text.hpp"

#include <algorithm>

namespace attndiff {

std::string failed_check(const ResultKind& result) {
  const auto check = std::ranges::find(result.checks, result.verdict, &CheckOutcome::verdict);
  return result.verdict == Verdict::pass || check == result.checks.end() ? "" : check->name;
}

std::string checks_text(const std::vector<CheckOutcome>& checks) {
  std::string text;
  for (const CheckOutcome& check : checks)
    text.append(text.empty() ? "" : " ")
        .append(check.name)
        .append("=")
        .append(name_of(check.verdict));
  return text;
}

std::string case_name(const Case& c) {
  const std::string text = case_text(c);
  return text.empty() ? "every axis at its default" : text;
}

}  // namespace attndiff
