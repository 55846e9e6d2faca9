#pragma once

#include "harness/operators/inspection.hpp"
#include "oracles/softmax/eigen_oracle.hpp"

namespace attndiff {

/// Takes some wrong rows of dq, dk and dv apart, and looks for terms that were lost or repeated, a
/// wrong factor or a wrong D. Nothing unless one of those gives every tried row of the first wrong
/// gradient.
std::optional<RowAccount> account_for_gradients(const Problem& problem, const InputSource& source,
                                                std::span<const InspectedOutput> outputs);

/// What was tried where that gives nothing, as a sentence.
const char* why_no_account(std::span<const InspectedOutput> outputs);

}  // namespace attndiff
