#pragma once

#include "harness/operators/reference.hpp"

namespace attndiff {

inline constexpr const char* kOptionsCheck = "options";

/// The options that the case asks for and that an implementation could drop without going over
/// budget in any of its calls. Nothing if it asks for no option.
std::optional<std::vector<std::string>> unrevealed_options(const Case& c,
                                                           const References& references,
                                                           const Method& method);

}  // namespace attndiff
