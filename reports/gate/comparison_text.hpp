#pragma once

#include <string>

#include "reports/gate/comparison.hpp"

namespace attndiff {

/// For a terminal. Known and waived failures are only counted, so that what is new stands out.
std::string comparison_text(const Comparison& comparison);

/// "1 new failure, 10 known failures".
std::string comparison_outcome(const Comparison& comparison);

}  // namespace attndiff
