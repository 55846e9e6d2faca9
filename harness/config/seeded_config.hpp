// Implementations named as `seeded:FAULT,kv_len>=4k,wraps=fused`.
#pragma once

#include <functional>
#include <string>

#include "harness/config/implementation_config.hpp"

namespace attndiff {

inline constexpr std::string_view kSeededPrefix = "seeded:";

/// `find` gives the config of the implementation to wrap. Throws InputError.
ImplementationConfig seeded_config(
    const std::string& text, const std::function<ImplementationConfig(const std::string&)>& find);

/// What `attndiff list faults` prints.
std::string faults_text();

}  // namespace attndiff
