#include "harness/hunt/draw/coverage.hpp"

#include <algorithm>

namespace attndiff::hunt {
namespace {

constexpr double kTriplesForPair = 16;

size_t triple_index(BandId a, BandId b, BandId c) {
  const BandId low = std::min(a, std::min(b, c));
  const BandId high = std::max(a, std::max(b, c));
  const BandId middle = a + b + c - low - high;
  return high * (high - 1) * (high - 2) / 6 + middle * (middle - 1) / 2 + low;
}

}  // namespace

Coverage::Coverage(size_t bands) : pairs_(bands), triples_(bands * bands * bands / 6) {}

void Coverage::add(const Bands& bands) {
  for_each_pair(bands, [&](BandId a, BandId b) {
    pairs_(a, b).is_tried = true;
    pair_count_ += pairs_(a, b).tests++ == 0 ? 1 : 0;
    for (size_t i = 0; bands[i] < a; ++i) {
      uint8_t& tests = triples_[triple_index(bands[i], a, b)];
      triple_count_ += tests == 0 ? 1 : 0;
      if (tests < UINT8_MAX) ++tests;
    }
  });
}

void Coverage::add_tried(const Bands& bands) {
  for_each_pair(bands, [&](BandId a, BandId b) { pairs_(a, b).is_tried = true; });
}

bool Coverage::has(BandId a, BandId b, BandId c) const {
  return triples_[triple_index(a, b, c)] > 0;
}

double Coverage::gain(BandId band, const Bands& others) const {
  double gain = 0;
  Bands partners;
  for (const BandId other : others) {
    gain += pairs_(band, other).is_tried ? 0 : kTriplesForPair;
    if (has(band, other)) partners.push_back(other);
  }
  for_each_pair(partners, [&](BandId a, BandId b) {
    const int tests = triples_[triple_index(band, a, b)];
    gain += tests == 0 ? 1 : 0.5 / tests;
  });
  return gain;
}

}  // namespace attndiff::hunt
