#pragma once

#include "cases/axis.hpp"
#include "cases/suite/yaml_tree.hpp"

namespace attndiff {

/// `[32,768]` is two values, but may be meant as one. Where the axis would take that one too, this
/// says on the standard error how the list was read, once for each place.
void warn_of_digit_groups(const Axis& axis, const YamlNode& list);

}  // namespace attndiff
