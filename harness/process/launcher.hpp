#pragma once

#include <string>
#include <vector>

#include "harness/process/settings.hpp"
#include "harness/worker/messages.hpp"

namespace attndiff {

/// How to start a process.
struct Launch {
  std::vector<std::string> command;
  Options environment;  // added to ours
};

/// Starts `worker` in `lane`, with `environment`, through `launcher` unless that is empty.
Launch launch_through(const LaneSettings& lane, const std::vector<std::string>& launcher,
                      Options environment, std::vector<std::string> worker);

}  // namespace attndiff
