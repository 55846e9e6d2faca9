#pragma once

#include <vector>

#include "harness/judge/lineup/implementation.hpp"
#include "reports/store/shell_command.hpp"

namespace attndiff {

/// A command that runs these cases on these implementations again, from any folder and
/// without the suite.
ShellCommand repro_command(const Settings& settings, const std::vector<Case>& cases,
                           const std::vector<const Implementation*>& implementations);

}  // namespace attndiff
