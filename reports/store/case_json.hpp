// A case as an object that has every axis by name.
#pragma once

#include "cases/case.hpp"
#include "reports/store/json.hpp"

namespace attndiff {

Json axes_json(const Case& c);

/// Axes that the object lacks stay at their defaults. Those that this build lacks are passed over,
/// and so are lists. Throws InputError for a value that its axis does not take.
Case read_axes(const Json& axes);

}  // namespace attndiff
