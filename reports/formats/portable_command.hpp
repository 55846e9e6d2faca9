#pragma once

#include <filesystem>
#include <string>

namespace attndiff {

/// A result's `repro` for a reader on another machine. The program is left to the PATH, and paths
/// start at the folder in which it ran. Of a path that lies far from there, only the name is kept.
std::string portable_command(const std::string& command, const std::filesystem::path& folder);

}  // namespace attndiff
