#pragma once

#include <functional>

#include "harness/search/prober.hpp"

namespace attndiff {

/// What a closer look at one failure may use.
struct SurveyArea {
  Prober& prober;
  Interval bounds;                 // the range, as far as the nearest regions already mapped
  std::function<bool()> is_spent;  // once true, it should end with what it has

  /// How many values lie beyond this one; `direction` is 1 or -1.
  int64_t room(int64_t value, int64_t direction) const {
    return direction > 0 ? bounds.last - value : value - bounds.first;
  }
};

}  // namespace attndiff
