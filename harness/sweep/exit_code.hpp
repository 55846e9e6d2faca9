#pragma once

#include <string>
#include <vector>

namespace attndiff {

inline constexpr int kNothingFailed = 0;
inline constexpr int kFailureFound = 1;
inline constexpr int kBadInput = 2;
/// `git bisect run` skips a commit that exits with this.
inline constexpr int kCouldNotTest = 125;

/// A failure outranks an obstacle, since it was found all the same.
int exit_code_of(bool found_failure, const std::vector<std::string>& obstacles);

/// A line for each obstacle, and then the start of the last line, such as "FAILED: ".
std::string closing_text(int exit_code, const std::vector<std::string>& obstacles);

}  // namespace attndiff
