#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace attndiff {

using Facts = std::vector<std::pair<std::string, std::string>>;

struct ImplementationRecord {
  std::string name;
  std::string path;
  std::string problem;  // why it did not load; empty if it did
  std::string version;
  std::string gpu;  // empty on the CPU
  std::vector<std::string> rounding;
  std::vector<std::string> promises;
};

/// run.json: what ran, where, and whether it finished.
struct RunRecord {
  std::string command;
  std::string suite;
  std::string started;
  int64_t cases = 0;
  std::vector<std::string> fail_on;
  Facts host;
  Facts gpu;  // empty if none was used
  std::vector<ImplementationRecord> implementations;
  std::optional<int> exit_code;  // nothing until it has finished
  double seconds = 0;
};

std::string run_json(const RunRecord& run);

}  // namespace attndiff
