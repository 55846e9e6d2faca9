#pragma once

#include <string>
#include <vector>

#include "harness/judge/lineup/implementation.hpp"

namespace attndiff {

/// A shell command that runs these cases on these implementations again, from any folder and
/// without the suite.
std::string repro_command(const Settings& settings, const std::vector<Case>& cases,
                          const std::vector<const Implementation*>& implementations);

}  // namespace attndiff
