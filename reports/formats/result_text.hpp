// Parts of one result in words.
#pragma once

#include <string>

#include "reports/store/result_kind.hpp"

namespace attndiff {

/// The first check that has the result's verdict. Empty for a pass, or if no check decided it.
std::string failed_check(const ResultKind& result);

/// "written=pass budget=wrong".
std::string checks_text(const std::vector<CheckOutcome>& checks);

/// case_text(), or words that say why it is empty.
std::string case_name(const Case& c);

}  // namespace attndiff
