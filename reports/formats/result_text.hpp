// Parts of one result in words.
#pragma once

#include <string>

#include "reports/store/result.hpp"

namespace attndiff {

/// The first check that has the result's verdict. Empty for a pass, or if no check decided it.
std::string failed_check(const Result& result);

/// "written=pass budget=wrong".
std::string checks_text(const Result& result);

/// case_text(), or words that say why it is empty.
std::string case_name(const Case& c);

}  // namespace attndiff
