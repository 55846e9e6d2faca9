#pragma once

#include "harness/cli/arguments.hpp"

namespace attndiff {

inline constexpr int kNothingFailed = 0;
inline constexpr int kFailureFound = 1;
inline constexpr int kBadInput = 2;
/// `git bisect run` skips a commit that exits with this.
inline constexpr int kCouldNotTest = 125;

/// Each returns the exit code. An InputError means kBadInput, and any other exception
/// kCouldNotTest.
int run_command(const Arguments& arguments);
int bisect_command(const Arguments& arguments);
int explain_command(const Arguments& arguments);
int merge_command(const Arguments& arguments);
int compare_command(const Arguments& arguments);
int report_command(const Arguments& arguments);
int schema_command(const Arguments& arguments);
int list_command(const Arguments& arguments);
int doctor_command(const Arguments& arguments);

}  // namespace attndiff
