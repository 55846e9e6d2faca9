// What noisy trials are worth. A trial is the unit, since the needles of one prompt fail together.
#pragma once

#include <optional>
#include <vector>

#include "harness/needle/needle_record.hpp"

namespace attndiff {

/// The odds that a length's trials come from a server that mostly fails, and not from one that does
/// as well as it did in `sound`. This is a Bayes factor, so it may be read after every trial.
double odds_of_failure(TrialCount trials, TrialCount sound);

/// The chance that `better` would lead `worse` by this much if both had one rate: Fisher's exact
/// test, one-sided.
double chance_of_lead(TrialCount better, TrialCount worse);

struct Observation {
  int64_t length;
  bool passed;
};

/// Where one rate of success gives way to a lower one. Each gap between two lengths is as likely
/// beforehand. The bracket grows from the likeliest gap until it has `confidence`; 0 gives that gap
/// alone. Nothing if the rate falls at no gap.
std::optional<Bracket> locate_change(std::vector<Observation> observations, double confidence);

}  // namespace attndiff
