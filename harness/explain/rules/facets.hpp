// What is said of wrong rows that no one rule gives.
#pragma once

#include "harness/explain/weights/read_call.hpp"
#include "harness/explain/weights/row_words.hpp"

namespace attndiff::explain {

/// Each facet of the first described call: by a rule, if one gives it in every row of them all, and
/// otherwise by examples. It has the first facet's name. Nothing if there are too many facets.
std::optional<Departure> describe_facets(const ReadCalls& calls,
                                         const std::vector<const ReadCall*>& described);

/// "in query 3 of head 0, keys 8..15 are lost". Empty if no wrong row could be fitted.
std::string example_of(const ReadCall& call);

}  // namespace attndiff::explain
