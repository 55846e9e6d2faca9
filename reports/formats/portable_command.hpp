#pragma once

#include <filesystem>

#include "reports/store/shell_command.hpp"

namespace attndiff {

/// A result's command for a reader on another machine. The program is left to the PATH, and paths
/// start at the folder in which it ran. Of a path that lies far from there, only the name is kept.
ShellCommand portable_command(ShellCommand command, const std::filesystem::path& folder);

}  // namespace attndiff
