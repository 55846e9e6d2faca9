#pragma once

#include "harness/judge/lineup/gpu_oracle.hpp"
#include "harness/judge/lineup/implementation.hpp"
#include "harness/operators/softmax/softmax_reference.hpp"

namespace attndiff {

/// The truth of one problem as the GPU oracle holds it, and Eigen's audit of that. Whatever gives
/// nothing or false here has either given the oracle up or found it short of memory.
class GpuReference {
 public:
  /// `problem` is problems_of(c)[index]. Eigen audits `audited`, which the tiles must hold.
  GpuReference(GpuOracle& oracle, const Case& c, int64_t index, const Problem& problem,
               GpuRows rows, std::vector<RowId> audited);

  /// What to ask of an implementation's worker, whose pieces then go to take().
  RunRequest request_for(const Case& c);
  void take(OutputPiece piece);

  /// Judges those pieces. Eigen judges the audited rows too, and the
  /// worst rows if a failure hangs on them.
  std::optional<ErrorTally> judge(const Case& c, const RunReply& reply, const Method& method);

  SoftmaxReference& audited() { return audit_; }

  /// By Eigen alone.
  ErrorTally judge_audited(const Case& c, const RunReply& reply, const Method& method) {
    return audit_.judge(c, reply, method).errors;
  }

  /// Compares the audited rows' truth, with no output.
  bool audit(const Rounding& rounding);

 private:
  std::optional<OracleReply> ask_and_audit(OracleRequest request, const Method& method);
  std::optional<ErrorTally> judge_once(const Case& c, const RunReply& reply, const Method& method);
  /// Asks again without the screen, if that is given up on the way.
  template <typename Ask>
  auto surviving_screen(Ask ask);
  bool is_screened() const { return request_.rows_after_screen > 0; }

  GpuOracle* oracle_;
  OracleRequest request_;
  SoftmaxReference audit_;
  int64_t rows_;
  int64_t bytes_taken_ = 0;
};

/// Has Eigen check the GPU oracle on a larger sample of a case than each result gets.
void audit_closely(const Case& c, const Implementation& implementation);

}  // namespace attndiff
