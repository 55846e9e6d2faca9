#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace attndiff {

/// ORACLE_FAULT names the fault, which shows in cases with seed 7, and in all if the name ends with
/// "-always".
inline bool oracle_has_fault(std::string_view fault, uint64_t seed) {
  const char* name = std::getenv("ORACLE_FAULT");
  const std::string_view chosen = name != nullptr ? name : "";
  return chosen.starts_with(fault) && (seed == 7 || chosen.ends_with("-always"));
}

}  // namespace attndiff
