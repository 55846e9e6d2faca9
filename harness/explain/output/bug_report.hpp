#pragma once

#include <string>

#include "harness/explain/recording.hpp"

namespace attndiff::explain {

/// Markdown for a kernel's maintainer, who may never have heard of attndiff.
std::string bug_report(const Explanation& explanation, const Recording& recording,
                       const Implementation& implementation);

}  // namespace attndiff::explain
