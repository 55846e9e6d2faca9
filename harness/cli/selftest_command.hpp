#pragma once

#include <CLI/CLI.hpp>

#include "harness/cli/arguments.hpp"

namespace attndiff {

struct SelftestFlags {
  std::vector<std::string> faults;
  std::string part = "all";
  std::string lengths;
  std::string honest = "honest-kernels";
  std::string jobs;
};

CLI::App* add_selftest(CLI::App& app, Arguments& arguments, SelftestFlags& flags);
int selftest_command(const Arguments& arguments, const SelftestFlags& flags);

}  // namespace attndiff
