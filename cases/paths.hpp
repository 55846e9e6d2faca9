#pragma once

#include <filesystem>
#include <string>

namespace attndiff {

/// An absolute path for something that a file in `base` names. `~/` is the home folder.
std::filesystem::path resolved(const std::filesystem::path& base, const std::string& path);

}  // namespace attndiff
