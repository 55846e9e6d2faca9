// A case as an object that has every axis by name.
#pragma once

#include "cases/case.hpp"
#include "reports/store/json.hpp"
#include "reports/store/json_document.hpp"

namespace attndiff {

Json axes_json(const Case& c);

/// Axes that the object lacks stay at their defaults. Those that this build lacks are passed over,
/// and so are lists. Throws InputError for a value that its axis does not take.
Case read_axes(const JsonValue& axes);

/// A line of results that reads as the same, but is half as long: the axes that are at their
/// defaults are left out, where they stand as attndiff writes them. To pass over them so takes a
/// tenth of the time that parsing would.
std::string without_default_axes(std::string_view line);
/// The same with none of its axes, for a reader that knows the case.
std::string without_axes(std::string_view line);

}  // namespace attndiff
