#pragma once

#include <string>
#include <vector>

#include "cases/suite/suite.hpp"

namespace attndiff {

/// One matrix of one case for each --case, so that --set and the limits apply as to any suite.
/// Throws InputError.
Suite suite_of_cases(const std::vector<std::string>& texts,
                     const std::vector<std::string>& overrides);

}  // namespace attndiff
