#pragma once

#include <vector>

#include "harness/hunt/draw/space.hpp"

namespace attndiff::hunt {

/// A value for each two bands, in either order.
template <typename Value>
class PairTable {
 public:
  explicit PairTable(size_t bands) : values_(bands * (bands + 1) / 2) {}

  Value& operator()(BandId a, BandId b) { return values_[index(a, b)]; }
  const Value& operator()(BandId a, BandId b) const { return values_[index(a, b)]; }

 private:
  static size_t index(BandId a, BandId b) { return a < b ? index(b, a) : a * (a + 1) / 2 + b; }

  std::vector<Value> values_;
};

template <typename Visit>
void for_each_pair(const Bands& bands, Visit visit) {
  for (size_t i = 0; i < bands.size(); ++i) {
    for (size_t j = 0; j < i; ++j) visit(bands[j], bands[i]);
  }
}

/// The pairs and triples of bands that some case of one operator has tested.
class Coverage {
 public:
  explicit Coverage(size_t bands);

  /// `bands` rise.
  void add(const Bands& bands);
  /// Of a case that could not have failed. Its pairs are not covered, but are no gain either, or
  /// those that never can fail would draw every case to them.
  void add_tried(const Bands& bands);

  int64_t tests_of(BandId a, BandId b) const { return pairs_(a, b).tests; }
  bool has(BandId a, BandId b) const { return tests_of(a, b) > 0; }
  bool has(BandId a, BandId b, BandId c) const;
  /// What `band` would add to a case that has `others`. A pair outweighs many triples. A known
  /// triple is worth less with each test, so that cases spread over still larger sets of bands.
  double gain(BandId band, const Bands& others) const;

  int64_t pairs() const { return pair_count_; }
  int64_t triples() const { return triple_count_; }

 private:
  struct Pair {
    int32_t tests = 0;
    bool is_tried = false;
  };

  PairTable<Pair> pairs_;
  std::vector<uint8_t> triples_;  // their tests, as far as that counts
  int64_t pair_count_ = 0;
  int64_t triple_count_ = 0;
};

}  // namespace attndiff::hunt
