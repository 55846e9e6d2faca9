#pragma once

#include "harness/needle/needle_record.hpp"
#include "harness/needle/tried_lengths.hpp"

namespace attndiff {

/// Tells a cliff from a fade, once some length has been wrong. Bisection sorts even a fade's lucky
/// trials to one side of some length and its unlucky ones to the other, so the answer comes from
/// fresh trials on both flanks of that length.
NeedleFinding find_shape(TriedLengths& lengths, const NeedleOptions& options);

}  // namespace attndiff
