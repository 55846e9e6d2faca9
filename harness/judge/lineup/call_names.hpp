#pragma once

#include <string>

namespace attndiff {

/// The option "attndiff.call_names", from which a plain function's keywords follow. It is a JSON
/// object with an entry for each name that an axis brings into a call, in the table's order:
/// {"form": "number", "flag" or "tensor"}. A number that stands for a choice also has "words",
/// which spells each value.
std::string call_names_option();

}  // namespace attndiff
