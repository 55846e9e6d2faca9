#include "harness/search/grids.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

namespace attndiff {
namespace {

constexpr int64_t kExhaustiveLength = 64;
constexpr int64_t kEvenSteps = 16;
constexpr int64_t kLeastTileSize = 16;
constexpr int64_t kMostTileSize = 256;
constexpr int64_t kWindowFactor = 16;

std::vector<int64_t> only_in(Interval range, std::vector<int64_t> values) {
  std::erase_if(values, [&](int64_t value) { return !range.contains(value); });
  return values;
}

/// Halfway between each two powers of two.
std::vector<int64_t> octave_midpoints(Interval range) {
  std::vector<int64_t> values;
  for (int64_t value = 3; value <= range.last; value *= 2) values.push_back(value);
  return only_in(range, values);
}

}  // namespace

std::vector<int64_t> octave_grid(Interval range) {
  const auto [first, last] = range;
  std::set<int64_t> values = {first, last};
  for (int64_t power = 1; power - 1 <= last; power *= 2)
    values.insert({power - 1, power, power + 1});
  const int64_t steps = last - first < kExhaustiveLength ? last - first
                        : last < 8 * first               ? kEvenSteps
                                                         : 0;
  for (int64_t step = 1; step < steps; ++step) values.insert(first + (last - first) * step / steps);
  return only_in(range, {values.begin(), values.end()});
}

std::vector<int64_t> multiples_grid(Interval range, std::span<const int64_t> units) {
  std::vector<int64_t> values;
  const auto add_around = [&](int64_t value) {
    values.insert(values.end(), {value, value + 1, value - 1});
  };
  // Counted from the start of the range, which may lie far beyond the first few multiples.
  const auto add_multiple = [&](int64_t unit, int64_t count) {
    add_around((range.first / unit + count) * unit);
  };
  for (const int64_t unit : units) {
    for (const int64_t count : {1, 2, 3}) add_multiple(unit, count);
  }
  const std::vector<int64_t> midpoints = octave_midpoints(range);
  values.insert(values.end(), midpoints.begin(), midpoints.end());
  for (const int64_t count : {3, 1, 5, 7}) {
    for (int64_t tile = kLeastTileSize; tile <= kMostTileSize; tile *= 2) add_multiple(tile, count);
  }
  for (const int64_t unit : units) {
    for (int64_t value = 4 * unit; value - 1 <= range.last; value *= 2) add_around(value);
  }
  for (const int64_t value : midpoints) add_around(value);
  return only_in(range, values);
}

std::vector<Interval> scan_windows(Interval range, int64_t length) {
  std::vector<Interval> windows = {{std::max(range.first, range.last - length + 1), range.last}};
  for (int64_t end = range.last / kWindowFactor; end - length + 1 >= range.first;
       end /= kWindowFactor) {
    windows.insert(windows.begin(), {end - length + 1, end});
  }
  return windows;
}

std::vector<int64_t> coarse_to_fine(Interval window) {
  std::vector<int64_t> values(window.size());
  std::iota(values.begin(), values.end(), window.first);
  std::ranges::stable_sort(values, std::greater(), [&](int64_t value) {
    return std::countr_zero(static_cast<uint64_t>(value - window.first));
  });
  return values;
}

std::vector<int64_t> common_multiples(int64_t max_modulus, int64_t most) {
  std::vector<int64_t> open;
  const int64_t greatest = std::min(max_modulus, most);
  // Each smaller modulus divides one of these.
  for (int64_t modulus = greatest; modulus > std::max<int64_t>(greatest / 2, 1); --modulus)
    open.push_back(modulus);
  std::vector<int64_t> distances;
  while (!open.empty()) {
    int64_t distance = 1;
    for (int64_t next = open.front(); next <= most;) {
      distance = next;
      std::erase_if(open, [&](int64_t modulus) { return distance % modulus == 0; });
      next = most + 1;
      for (const int64_t modulus : open) next = std::min(next, std::lcm(distance, modulus));
    }
    distances.push_back(distance);
  }
  return distances;
}

}  // namespace attndiff
