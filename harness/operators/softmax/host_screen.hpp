#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

#include "oracles/screen/cpu_screen.hpp"
#include "oracles/softmax/eigen_oracle.hpp"

namespace attndiff {

/// Small cases that reach each path of a screen between them, for its trial at start-up.
inline constexpr const char* kScreenTrials[] = {
    "q_len=35 kv_len=200 heads=2 kv_heads=1 head_dim=64 dtype=bf16 inputs=peaked sinks=true",
    "q_len=9 kv_len=130 heads=1 head_dim=96 window=70 softcap=5 alibi=true inputs=normal "
    "kv_dtype=int8"};

/// Says on standard error that a screen was given up, and returns that text.
std::string warn_of_screen(const std::string& fault);

/// The CPU's screen, for as long as Eigen agrees with it.
class AuditedScreen {
 public:
  using Compute = std::function<ScreenedRows(const Problem&, std::span<const RowId>)>;

  explicit AuditedScreen(Compute compute) : compute_(std::move(compute)) {}

  /// Nothing once it has been given up. The first call also puts it on trial.
  std::optional<ScreenedRows> screen(const Problem& problem, std::span<const RowId> rows);

 private:
  /// Eigen checks those of the rows, which are in rising order, that are among `audited`.
  std::optional<ScreenedRows> audited(const Problem& problem, std::span<const RowId> rows,
                                      std::vector<RowId> audited);

  Compute compute_;
  std::once_flag tried_;
  std::atomic<bool> is_given_up_ = false;
};

/// The one that this process uses.
AuditedScreen& host_screen();

/// Judges rows with a screen first, and with Eigen those that it does not clear.
class ScreenedJudge {
 public:
  /// `sample` are the rows that Eigen alone would judge. Both are in rising order.
  ScreenedJudge(ScreenedRows screened, std::vector<RowId> sample)
      : screened_(std::move(screened)), sample_(std::move(sample)) {}

  /// `values` are the output's rows, each ending with its log-sum-exp if the case has that.
  ErrorTally judge(const Problem& problem, std::span<const RowId> rows,
                   std::span<const float> values, const Method& method);

 private:
  ScreenedRows screened_;
  std::vector<RowId> sample_;
  /// The rows that Eigen judged last, since the next output often leaves the same.
  std::vector<RowId> left_;
  Truth truth_of_left_;
};

}  // namespace attndiff
