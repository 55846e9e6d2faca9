#pragma once

#include <string>

#include "harness/explain/explanation.hpp"

namespace attndiff::explain {

std::string explanation_json(const Explanation& explanation);

}  // namespace attndiff::explain
