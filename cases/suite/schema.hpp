#pragma once

#include <string>
#include <vector>

#include "cases/suite/suite.hpp"

namespace attndiff {

/// A JSON schema (draft 7) of the suites that read_suite() accepts, with its axes taken from the
/// axis table. It offers `models` for completion, and allows any other name.
std::string suite_schema(const std::vector<Model>& models);

}  // namespace attndiff
