#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/checks/reference.hpp"

namespace attndiff {

/// The options that the case asks for and that an implementation could drop without going over
/// budget in any of its calls. Nothing if it asks for no option.
std::optional<std::vector<std::string>> unrevealed_options(const Case& c,
                                                           std::span<const Reference> references,
                                                           const Method& method);

}  // namespace attndiff
