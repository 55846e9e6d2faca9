// Where to probe before anything is known. Every value lies in the range.
#pragma once

#include <span>
#include <vector>

#include "reports/store/search_findings.hpp"

namespace attndiff {

/// The ends, and each power of two with its neighbours, in rising order. A range of up to 64 values
/// is given whole, and one that spans few powers of two gets even steps as well.
std::vector<int64_t> octave_grid(Interval range);

/// Multiples of the `units`, such as a page size, and of the usual tiles, with their neighbours.
/// Those likeliest to show a fault come first.
std::vector<int64_t> multiples_grid(Interval range, std::span<const int64_t> units);

/// Stretches of `length` values, in rising order. The last ends the range, and each is 16 times as
/// far along as the one before, so that the others add little to its cost.
std::vector<Interval> scan_windows(Interval range, int64_t length);

/// Every value of the window, coarse to fine, so that a long run of failures is met early.
std::vector<int64_t> coarse_to_fine(Interval window);

/// Distances of at most `most`, such that each modulus up to `max_modulus` divides one of them.
std::vector<int64_t> common_multiples(int64_t max_modulus, int64_t most);

}  // namespace attndiff
