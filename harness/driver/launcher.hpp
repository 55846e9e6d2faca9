#pragma once

#include <string>
#include <vector>

#include "harness/worker/messages.hpp"

namespace attndiff {

/// How to start a process.
struct Launch {
  std::vector<std::string> command;
  Options environment;  // added to ours
};

/// Starts `worker` with `environment`, through `launcher` unless that is empty.
Launch launch_through(const std::vector<std::string>& launcher, const Options& environment,
                      const std::vector<std::string>& worker);

}  // namespace attndiff
