#include "harness/sweep/exit_code.hpp"

#include "reports/terminal_text.hpp"

namespace attndiff {

int exit_code_of(bool found_failure, const std::vector<std::string>& obstacles) {
  if (found_failure) return kFailureFound;
  return obstacles.empty() ? kNothingFailed : kCouldNotTest;
}

std::string closing_text(int exit_code, const std::vector<std::string>& obstacles) {
  std::string text;
  for (const std::string& obstacle : obstacles) text += "Not green: " + first_line(obstacle) + "\n";
  if (exit_code == kNothingFailed) return text + "OK: ";
  return text + (exit_code == kFailureFound ? "FAILED: " : "COULD NOT TEST: ");
}

}  // namespace attndiff
