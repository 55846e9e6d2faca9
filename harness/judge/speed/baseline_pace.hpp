#pragma once

#include <map>
#include <string>

#include "harness/judge/lineup/implementation.hpp"
#include "harness/judge/speed/shared_machine.hpp"
#include "reports/gate/speed_limit.hpp"

namespace attndiff {

/// The sweep's part of --fail-slower. A result that is past its limit is timed again, and keeps its
/// quickest time. The old kernel is not at hand to be timed in turn with it, so a case that kept
/// its own limit shows instead whether the machine is as quick as it was.
class BaselinePace {
 public:
  BaselinePace(const StoredResults& baseline, double factor)
      : baseline_(baseline), factor_(factor) {}

  /// Adds the check to a result with a right output, if the baseline has a time for it. `machine`
  /// is null unless lanes share one.
  void check(Result& result, Implementation& implementation, SharedMachine* machine,
             const FailurePolicy& policy);

 private:
  struct Witness {
    Case axes;
    CallTimes times;
    SpeedLimit limit;
  };

  /// The one whose time is nearest, since a neighbour on the GPU spares short calls. Null if none.
  const Witness* witness_for(const Result& suspect) const;
  /// `pass` as soon as one time is within the limit.
  Verdict confirm(Result& suspect, Implementation& implementation, const SpeedLimit& limit) const;

  ResultLookup baseline_;
  double factor_;
  /// For each implementation the latest of each octave of time.
  std::map<std::string, std::map<int, Witness>> witnesses_;
};

}  // namespace attndiff
