#include "harness/driver/launcher.hpp"

namespace attndiff {

Launch launch_through(const std::vector<std::string>& launcher, const Options& environment,
                      const std::vector<std::string>& worker) {
  if (launcher.empty()) return {worker, environment};
  // A container inherits no variables, and those meant for it may break the launcher itself.
  std::vector<std::string> command = launcher;
  if (!environment.empty()) {
    command.emplace_back("env");
    for (const auto& [name, value] : environment)
      command.push_back(std::string(name).append("=").append(value));
    // env would take such a path for one more variable.
    if (worker.front().find('=') != std::string::npos)
      command.insert(command.end(), {"sh", "-c", R"(exec "$@")", "sh"});
  }
  command.insert(command.end(), worker.begin(), worker.end());
  return {command, {}};
}

}  // namespace attndiff
