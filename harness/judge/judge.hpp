#pragma once

#include <map>
#include <utility>
#include <vector>

#include "harness/judge/evidence.hpp"
#include "harness/judge/lineup/gpu_reference.hpp"
#include "harness/judge/lineup/implementation.hpp"
#include "harness/judge/speed/speed_watch.hpp"
#include "harness/operators/softmax/softmax_reference.hpp"
#include "reports/store/result.hpp"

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
  /// judge_output() and check_options(), whose work is done while a GPU runs the case.
  Result judge_with_options(const Case& c, Implementation& implementation);

 private:
  using Unrevealed = std::optional<std::vector<std::string>>;

  const Unrevealed& unrevealed_for(const Case& c, const Implementation& implementation);
  void prepare_references(const Case& c, GpuOracle* oracle);
  /// One for each call of the case. An implementation on the CPU has more rows judged.
  References& references_for(const Case& c, const Implementation& implementation);
  void examine(const Case& c, Implementation& implementation, Evidence& evidence);
  /// Of one call. False if that is still to be judged, since the GPU oracle is not for it or gave
  /// no answer.
  bool examine_on_gpu(const Case& c, int64_t index, Reference& own, Implementation& implementation,
                      Evidence& evidence);
  /// Also judges the call with other contents, if the worker made one.
  RunReply run_with_other(const Case& c, Reference& own, Implementation& implementation,
                          RunRequest request, Evidence& evidence, ReplySinks sinks = {});

  const Settings& settings_;
  SpeedWatch speed_;
  std::optional<uint64_t> problem_id_;
  /// By whether the implementation runs on the CPU.
  std::map<std::pair<bool, ScreenChoice>, References> references_;
  /// By the index of the call, and the id of the axes that decide its other contents.
  std::map<std::pair<int64_t, uint64_t>, std::unique_ptr<Reference>> other_references_;
  /// By the index of the call.
  std::map<std::pair<int64_t, ScreenChoice>, std::shared_ptr<GpuJudge>> gpu_references_;
  /// Of that problem, by declared rounding and whether the log-sum-exp is checked.
  std::map<std::pair<std::vector<std::string>, bool>, Unrevealed> unrevealed_;
  bool expects_options_ = false;
};

}  // namespace attndiff
