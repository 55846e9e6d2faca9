#pragma once

#include <span>

#include "harness/judge/checks/check.hpp"

namespace attndiff {

/// Where several fail, the first gives the message, so causes come before their symptoms.
std::span<const Check> check_table();

/// Among those, the worker's, the invariants and the operators' own. Null if none has that name.
const CheckInfo* find_check(std::string_view name);

}  // namespace attndiff
