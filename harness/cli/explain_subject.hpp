#pragma once

#include <optional>

#include "harness/cli/plan.hpp"
#include "harness/explain/explanation.hpp"

namespace attndiff {

/// The failure that `explain` is asked about, and how to run it.
struct ExplainSubject {
  explain::Lead lead;
  ImplementationConfig implementation;
  Settings settings;
  std::string note{};  // on the choice among stored failures
};

/// Nothing if the folder holds no such failure. Throws InputError.
std::optional<ExplainSubject> choose_subject(const Arguments& arguments);

}  // namespace attndiff
