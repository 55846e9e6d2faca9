#pragma once

#include <optional>

#include "harness/search/survey_area.hpp"

namespace attndiff {

struct PatternStudy {
  Interval scanned;               // every value of it was probed
  std::optional<Region> pattern;  // as far as the probes agree with it, passes included
};

/// Scans the values around one that fails until they show a period, or that there is none. Then it
/// follows the pattern both ways to its exact ends.
PatternStudy study_pattern(const SurveyArea& area, int64_t failing, int64_t max_modulus);

/// The runs of failures among the probes of a stretch.
int64_t count_failing_runs(const Prober& prober, Interval values);

}  // namespace attndiff
