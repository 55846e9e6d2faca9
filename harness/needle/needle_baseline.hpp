// A live server's answers are noisy, so two searches of it agree only as far as their brackets.
#pragma once

#include <optional>
#include <string>

#include "reports/store/result_index.hpp"

namespace attndiff {

/// The result of the `earlier` search that `after` is to be judged against, or null.
const Result* needle_counterpart(const ResultIndex& index, const SearchRecord& earlier,
                                 const Result& after, const FailurePolicy& policy);

/// In words, if `after` takes more than `factor` times as long as the baseline's `before`.
std::optional<std::string> needle_slowdown(const Result& before, const Result& after,
                                           double factor);

}  // namespace attndiff
