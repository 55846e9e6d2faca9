// Results folders are uploaded and shared, and a config may hold a token or a password.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/config/implementation_config.hpp"

namespace attndiff {

/// Values whose name suggests a secret, and URLs with a login.
std::vector<std::string> secrets_of(const ImplementationConfig& config);

/// The options, with every value hidden but numbers and switches.
Options storable_options(const ImplementationConfig& config);

/// For a value that is to be used again: it is hidden whole if it holds a secret, and else kept.
std::string unless_secret(const std::string& value, const ImplementationConfig& config);

/// Hides the config's secrets in text that a launcher or a library printed.
std::string without_secrets(std::string_view text, const ImplementationConfig& config);

}  // namespace attndiff
