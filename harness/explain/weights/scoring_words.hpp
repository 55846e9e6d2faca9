// How explanations say what is wrong with a row's scores.
#pragma once

#include "harness/explain/weights/row_words.hpp"

namespace attndiff::explain {

/// Every way in which it differs from the true scoring, under the name of the first.
std::optional<Departure> scoring_departure(const RowReading& reading, const Scoring& used);

std::string lost_channels_text(const Problem& problem, KeyRange channels);
std::string mask_shift_text(int64_t shift);

}  // namespace attndiff::explain
