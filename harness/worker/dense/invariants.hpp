#pragma once

#include <vector>

#include "harness/worker/dense/attention_rig.hpp"

namespace attndiff {

/// A change to the inputs that some rows must not notice, in any bit.
struct Invariant {
  const char* name;
  const char* change;  // "refilling the padding"
  std::function<void(Contents&)> apply;
  RowFilter rows;  // empty for all
  /// The changed inputs are not plainly valid. Such an invariant is alone in its group.
  bool may_be_rejected = false;
};

/// Those that apply to the case, in groups whose changes can be made in one run.
std::vector<std::vector<Invariant>> invariants_of(const Case& c, const Problem& problem,
                                                  bool has_filler);

/// The check's outcome, given the rows that did notice.
WorkerCheck unchanged_by(const char* name, const char* change, const RowSpan& changed);

}  // namespace attndiff
