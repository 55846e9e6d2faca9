#pragma once

#include "oracles/error_tally.hpp"
#include "oracles/softmax/eigen_oracle.hpp"

namespace attndiff {

/// The options of `without`, on the problem's own values.
Problem with_options_of(const Case& without, const Problem& problem);

/// Whether `output`, rounded to fp32, would be judged wrong against `truth`.
bool would_be_wrong(const Problem& problem, std::span<const RowId> rows, const Truth& truth,
                    const Truth& output, const Method& method, bool with_lse);

/// Whether some of those rows would be, with the options of `without` on the problem's inputs.
bool shows_dropped_option(const Problem& problem, const Case& without, std::vector<RowId> rows,
                          const Method& method);

}  // namespace attndiff
