#pragma once

#include <map>

#include "reports/gate/comparison.hpp"
#include "reports/gate/speed_limit.hpp"

namespace attndiff {

/// What --fail-slower could judge and what not, so that it never passes by saying nothing.
class SpeedTally {
 public:
  void add(Pace pace) { ++counts_[pace]; }

  /// Gives the comparison its `speed_obstacles` and a note.
  void conclude(const RunRecord& run, Comparison& comparison) const;

 private:
  int64_t count(Pace pace) const { return counts_.contains(pace) ? counts_.at(pace) : 0; }

  std::map<Pace, int64_t> counts_;
};

}  // namespace attndiff
