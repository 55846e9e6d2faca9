#pragma once

#include <map>
#include <vector>

#include "harness/checks/evidence.hpp"
#include "harness/checks/reference.hpp"
#include "harness/driver/gpu_reference.hpp"
#include "harness/driver/implementation.hpp"
#include "harness/driver/speed_watch.hpp"
#include "reports/result.hpp"

namespace attndiff {

/// Runs a case on an implementation and gives the verdict. It keeps the last problem's truth, so
/// cases that share a problem should come one after another.
class Judge {
 public:
  explicit Judge(const Settings& settings) : settings_(settings), speed_(settings) {}

  Result judge(const Case& c, Implementation& implementation);
  /// The same without the checks of speed, which a sweep makes over all of its lanes.
  Result judge_output(const Case& c, Implementation& implementation);

  /// Makes the result just judged `inconclusive` if its output is right, and would be so without
  /// one of its options. A search mostly leaves this out, since such a length is still a good one.
  void check_options(Result& result, const Implementation& implementation);

 private:
  void prepare_references(const Case& c, GpuOracle* oracle);
  void examine(const Case& c, Implementation& implementation, Evidence& evidence);
  /// Of one call. False if that is still to be judged, since the GPU oracle gave no answer.
  bool examine_on_gpu(const Case& c, int64_t index, Implementation& implementation,
                      Evidence& evidence);
  RunReply run(Implementation& implementation, RunRequest request,
               const ReplySinks& sinks = {}) const;

  const Settings& settings_;
  SpeedWatch speed_;
  uint64_t problem_id_ = 0;
  std::vector<Reference> references_;
  std::map<int64_t, GpuReference> gpu_references_;  // by index into references_
  /// Of that problem, by declared rounding and whether the log-sum-exp is checked.
  std::map<std::pair<std::vector<std::string>, int64_t>, std::optional<std::vector<std::string>>>
      unrevealed_;
};

}  // namespace attndiff
