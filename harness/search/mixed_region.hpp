// Regions in which passes and failures mix by no rule. One pass says little there, so each step of
// the search for their ends takes as many samples as their rate calls for.
#pragma once

#include "harness/search/survey_area.hpp"

namespace attndiff {

/// Around a value that has both passed and failed: as far as values do both.
Region map_flaky(const SurveyArea& area, int64_t flaky);

/// Around a stretch that was probed whole: as far as neighbouring values differ.
Region map_scattered(const SurveyArea& area, Interval scanned);

}  // namespace attndiff
