// Which rules the wrong rows propose, and in which rows each of them holds.
#pragma once

#include "harness/explain/rules/rule.hpp"
#include "harness/explain/weights/read_call.hpp"

namespace attndiff::explain {

inline constexpr size_t kRowsThatPropose = 4;

/// A rule may stand alone, or be one of several facets that a row's fit has.
enum class Base { truth, fit };

/// Those that give the row which proposed them.
Rules proposed_rules(const ReadCalls& calls, Base base);

bool holds_in_row(const Rule& rule, const ReadCall& call, size_t row, Base base);
/// In each of its wrong rows.
bool holds_in_call(const Rule& rule, const ReadCall& call, Base base);

/// Each wrong row has a fit, but for those too short to have one.
bool is_fitted(const ReadCall& call);

/// How many different places the wrong rows have among their keys.
size_t places_in(const std::vector<const ReadCall*>& calls);

}  // namespace attndiff::explain
