#pragma once

#include <string>

#include "harness/config/implementation_config.hpp"

namespace attndiff {

/// A hash of the config less its secrets, and of the files that its path and options name.
std::string fingerprint_of(const ImplementationConfig& config, bool on_gpu);

}  // namespace attndiff
