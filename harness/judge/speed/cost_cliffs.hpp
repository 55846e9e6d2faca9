#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "cases/axis.hpp"

namespace attndiff {

/// Below this a difference in time is noise, or a launch or two more.
inline constexpr double kLeastSlowSeconds = 0.002;
/// Caches, occupancy and padding to a tile each explain a factor of two or three.
inline constexpr double kCliffFactor = 8;

/// A case to time another against.
struct Yardstick {
  Case axes;
  double seconds = 0;
  /// How much more work the other has, at least 1.
  double growth = 1;
  double factor = kCliffFactor;

  bool is_exceeded_by(double other_seconds) const {
    return other_seconds > factor * growth * seconds &&
           other_seconds > growth * seconds + kLeastSlowSeconds;
  }
};

/// The times of one implementation's latest cases that were not slow: kLeastKept or up to twice
/// that.
class CostHistory {
 public:
  static constexpr size_t kLeastKept = 1 << 15;

  void add(const Case& c, double seconds);

  /// For each axis, the nearest case that differs in that axis alone, if `seconds` exceeds it.
  std::vector<Yardstick> exceeded_by(const Case& c, double seconds) const;

 private:
  struct Generation {
    std::unordered_map<uint64_t, double> seconds_by_id;
    std::map<const Axis*, std::set<int64_t>> values_by_axis;
  };

  std::optional<double> seconds_of(uint64_t id) const;
  std::vector<int64_t> nearest_values(const Axis& axis, int64_t own) const;

  Generation newer_;
  Generation older_;
};

}  // namespace attndiff
