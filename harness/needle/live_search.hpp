#pragma once

#include <string>
#include <vector>

#include "harness/needle/kernel_command.hpp"
#include "harness/needle/options.hpp"
#include "harness/sweep/session.hpp"

namespace attndiff {

/// How a finding leads down to the server's attention kernel.
struct KernelLead {
  std::string program;
  KernelShape shape;
  bool is_models_shape = false;
  std::vector<std::string> implementations;
};

/// Searches the server into the session's folder, prints what it finds, and returns the exit code.
int search_live_server(const NeedleOptions& options, const KernelLead& kernel, Session& session);

}  // namespace attndiff
