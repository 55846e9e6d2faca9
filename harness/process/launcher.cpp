#include "harness/process/launcher.hpp"

#include <cstdlib>

#include "harness/process/installation.hpp"

namespace attndiff {

Launch launch_through(const LaneSettings& lane, const std::vector<std::string>& launcher,
                      Options environment, std::vector<std::string> worker) {
  if (lane.gpu)
    worker.insert(worker.begin(), {"sh", lib_folder() / "on-gpu.sh", std::to_string(*lane.gpu)});
  // Thread counts stay as with one job, since they may change bits. Idle threads must not spin.
  constexpr const char* kWaitPolicy = "OMP_WAIT_POLICY";
  if (lane.on_host > 1 && std::getenv(kWaitPolicy) == nullptr)
    environment.insert(environment.begin(), {kWaitPolicy, "passive"});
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
