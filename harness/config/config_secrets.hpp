// Results folders are uploaded and shared, and a config may hold a token or a password.
#pragma once

#include <string>

#include "harness/config/implementation_config.hpp"

namespace attndiff {

/// The options, with every value hidden but numbers and switches.
Options storable_options(const ImplementationConfig& config);

/// Hides the config's secrets in text that a launcher or a library printed.
std::string without_secrets(std::string text, const ImplementationConfig& config);

/// A hash of the config less its secrets, and of the files that its path and options name.
std::string fingerprint_of(const ImplementationConfig& config, bool on_gpu);

}  // namespace attndiff
