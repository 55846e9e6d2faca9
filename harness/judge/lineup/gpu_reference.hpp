#pragma once

#include "harness/judge/lineup/gpu_oracle.hpp"
#include "harness/judge/lineup/implementation.hpp"
#include "harness/operators/softmax/softmax_reference.hpp"

namespace attndiff {

/// The GpuJudge of rows that are a softmax.
class GpuReference final : public GpuJudge {
 public:
  /// `problem` is problems_of(c)[index]. Eigen audits `audited`, which the tiles must hold.
  GpuReference(GpuOracle& oracle, const Case& c, int64_t index, const Problem& problem,
               GpuRows rows, std::vector<RowId> audited);

  std::optional<Findings> judge(const Case& c, const RunReply& reply,
                                const Method& method) override;
  Reference& audited() override { return audit_; }
  Findings judge_audited(const Case& c, const RunReply& reply, const Method& method) override {
    return audit_.judge(c, reply, method);
  }
  bool audit(const Rounding& rounding) override;

 private:
  std::optional<OracleReply> ask_and_audit(OracleRequest request, const Method& method);
  std::optional<ErrorTally> judge_once(const Case& c, const RunReply& reply, const Method& method);
  /// Asks again without the screen, if that is given up on the way.
  template <typename Ask>
  auto surviving_screen(Ask ask);
  bool is_screened() const { return usual_request().rows_after_screen > 0; }

  GpuOracle* oracle_;
  SoftmaxReference audit_;
  int64_t rows_;
};

/// For the call of that index, whose reference has a problem_for_gpu(). The oracle is ready. Eigen
/// audits `queries`. Null if the oracle is given up on the way.
std::shared_ptr<GpuJudge> gpu_judge_of(Reference& reference, GpuOracle& oracle, const Case& c,
                                       int64_t index, ScreenChoice screen,
                                       std::vector<RowId> queries);

/// Has Eigen check the GPU oracle on a larger sample of a case than each result gets.
void audit_closely(const Case& c, const Implementation& implementation);

}  // namespace attndiff
