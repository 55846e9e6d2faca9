#pragma once

#include <optional>
#include <string>

#include "harness/judge/lineup/implementation.hpp"

namespace attndiff {

/// Why a lack of memory is the implementation's own fault: a naive kernel would have had room to
/// spare. Nothing if it may be honest. `message` is what the worker said.
std::optional<std::string> needless_out_of_memory(const Case& c,
                                                  const Implementation& implementation,
                                                  const std::string& message);

}  // namespace attndiff
