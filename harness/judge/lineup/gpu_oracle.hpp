#pragma once

#include <memory>
#include <optional>
#include <set>

#include "harness/operators/gpu_judge.hpp"
#include "harness/process/settings.hpp"
#include "harness/process/worker_process.hpp"

namespace attndiff {

/// What to give sample_tiles() for a problem.
struct GpuRows {
  int64_t tiled;
  /// If not 0, the screen takes those tiles, and fp64 alone would have taken this many rows.
  int64_t without_screen = 0;
};

/// The driver's end of the GPU oracle. Its worker starts when a case first needs it. Once it has
/// failed, or Eigen has contradicted it, it takes no more cases.
class GpuOracle final : public OracleLink {
 public:
  GpuOracle(const Settings& settings, const GpuFacts& gpu, LogSink log);
  GpuOracle(const GpuOracle&) = delete;
  GpuOracle& operator=(const GpuOracle&) = delete;
  ~GpuOracle() override;

  /// False if the problem is one for Eigen or the closed form.
  bool suits(const Problem& problem, bool output_is_from_gpu) const;
  /// A worker that has opened the GPU already, which is_ready() then takes in place of a new one.
  void set_spare(std::unique_ptr<WorkerProcess> worker) { spare_ = std::move(worker); }
  /// Starts it and has Eigen check it, unless that is done. Returns whether it can be used.
  bool is_ready();
  /// Once it is ready.
  GpuRows rows_for(const Problem& problem, ScreenChoice screen) const;
  /// Frees the truth that it holds, since the implementations need the device's memory too.
  void forget() { ask(OracleForget{}); }
  bool has_matrix_instructions() const { return has_matrix_instructions_; }
  bool screens_on_matrices() const { return screens_on_matrices_; }
  /// Whether its screen may take some case.
  bool screens() const;
  const std::string& window() const override { return window_; }
  /// Why it was given up; empty if it has not been.
  const std::string& fault() const { return fault_; }
  /// The same, after why its screen was.
  std::string faults() const {
    return screen_fault_ + (screen_fault_.empty() || fault_.empty() ? "" : "; ") + fault_;
  }

  bool is_untried(const std::string& part) override { return tried_.insert(part).second; }
  std::optional<OracleReply> ask_patiently(const Message& request, double more_seconds) override;
  void give_up(const std::string& fault) override;
  /// The same, but it goes on in fp64.
  void give_up_screen(const std::string& fault);

  /// Lets the worker start to exit.
  void dismiss();

 private:
  const Settings& settings_;
  bool has_gpu_;
  LogSink log_;
  std::unique_ptr<WorkerProcess> worker_;
  std::unique_ptr<WorkerProcess> spare_;
  bool has_matrix_instructions_ = false;
  bool screens_on_matrices_ = false;
  std::string window_;
  std::set<std::string> tried_;
  std::string fault_;
  std::string screen_fault_;
};

}  // namespace attndiff
