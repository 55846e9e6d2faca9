// Implementations named as `seeded:FAULT,kv_len>=4k,wraps=fused`.
#pragma once

#include <functional>
#include <string>

#include "cases/operator_type.hpp"
#include "harness/config/implementation_config.hpp"
#include "kernels/faults/fault.hpp"

namespace attndiff {

inline constexpr std::string_view kSeededPrefix = "seeded:";

/// `find` gives the config of the implementation to wrap. Throws InputError.
ImplementationConfig seeded_config(
    const std::string& text, const std::function<ImplementationConfig(const std::string&)>& find);

/// What libseeded.so needs beside a config's own options, which are checked. Empty for any other
/// library. Throws InputError.
Options derive_seeded_options(const ImplementationConfig& config);

/// The first that the fault names, or the default for one that strikes them all.
const OperatorType& first_operator(const faults::Fault& fault);

/// What `attndiff list faults` prints.
std::string faults_text();

}  // namespace attndiff
