#pragma once

#include <algorithm>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "cases/case.hpp"

namespace attndiff {

/// Finds the axis values that a sweep's cases have, and none of an implementation's tested results.
/// Its memory stays flat.
class NeverTested {
 public:
  void add(const std::string& implementation, Case c, bool tested);

  /// "mine: never tested: softcap, paged, kv_len above 4,096", with what cost the most cases first.
  /// There is no line for an implementation that was tested on every value, or on nothing.
  std::vector<std::string> lines() const;

  /// The values of one axis that were met.
  struct Values {
    struct Count {
      int64_t tested = 0;
      int64_t untested = 0;
    };
    struct Extent {
      int64_t least = std::numeric_limits<int64_t>::max();
      int64_t most = std::numeric_limits<int64_t>::min();

      void add(Extent other) { *this = {std::min(least, other.least), std::max(most, other.most)}; }
    };

    std::map<int64_t, Count> counts;  // of every word, and of a bounded number of numbers
    Extent numbers;
    Extent tested_numbers;
  };

 private:
  /// Operators are kept apart, so that one that was never tested does not bring all of its axes.
  struct OfOperator {
    Values::Count count;
    /// As in the axis table. One that has had only its default is empty, and most stay so.
    std::vector<Values> axes;
  };

  std::map<std::string, std::map<std::string_view, OfOperator>> implementations_;
};

}  // namespace attndiff
