#include "reports/formats/portable_command.hpp"

#include <algorithm>

namespace attndiff {
namespace {

std::string near_path(const std::filesystem::path& path, const std::filesystem::path& folder) {
  const std::filesystem::path relative = path.lexically_relative(folder);
  const int64_t steps_up = std::ranges::count(relative, "..");
  const bool passes_root = steps_up + 1 >= std::ranges::distance(folder);
  if (relative.empty() || steps_up > 1 || (steps_up > 0 && passes_root))
    return "./" + path.filename().string();
  return (steps_up > 0 ? "" : "./") + relative.string();
}

/// A path is a whole value, or follows a `=` as in a case's activations.
std::string with_near_paths(std::string value, const std::filesystem::path& folder) {
  if (value.starts_with('/')) return near_path(value, folder);
  for (size_t at = value.find("=/"); at != std::string::npos; at = value.find("=/", at + 1)) {
    const size_t length = std::min(value.find(' ', at), value.size()) - at - 1;
    value.replace(at + 1, length, near_path(value.substr(at + 1, length), folder));
  }
  return value;
}

}  // namespace

ShellCommand portable_command(ShellCommand command, const std::filesystem::path& folder) {
  if (command.program.empty()) return command;
  command.program = "attndiff";
  for (std::string& c : command.cases) c = with_near_paths(c, folder);
  for (std::string& name : command.implementations) name = with_near_paths(name, folder);
  for (auto& [name, value] : command.flags) {
    const std::string near = with_near_paths(value.text, folder);
    // An interpreter from elsewhere is the reader's own.
    const bool is_far_python =
        name == "--python" && near != value.text && std::ranges::count(near, '/') == 1;
    value.text = is_far_python ? "python3" : near;
  }
  return command;
}

}  // namespace attndiff
