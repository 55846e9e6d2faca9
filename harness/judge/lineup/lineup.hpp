#pragma once

#include <deque>
#include <vector>

#include "cases/suite/case_list.hpp"
#include "harness/judge/lineup/gpu_oracle.hpp"
#include "harness/judge/lineup/implementation.hpp"

namespace attndiff {

/// The implementations of one command or lane, loaded, and the GPU that they share.
class Lineup {
 public:
  /// `log` receives what workers print. Those that do not load stay in the line-up, and say why.
  /// If `cases` start with one for the GPU oracle, the worker that finds the GPU becomes the
  /// oracle's.
  Lineup(const std::vector<ImplementationConfig>& configs, const Settings& settings,
         const LogSink& log, const CaseList& cases = {});
  Lineup(const Lineup&) = delete;
  Lineup& operator=(const Lineup&) = delete;
  ~Lineup();

  const Settings& settings() const { return settings_; }
  const GpuFacts& gpu() const { return gpu_; }
  GpuOracle& oracle() { return oracle_; }
  /// Whether --device asks for a GPU, and nothing here finds it.
  bool lacks_gpu() const;
  std::deque<Implementation>& members() { return members_; }
  const std::deque<Implementation>& members() const { return members_; }
  const Implementation& named(const std::string& name) const;

  /// Lets its workers start to exit, so that several line-ups can do so at once.
  void dismiss();

 private:
  const Settings& settings_;
  std::unique_ptr<WorkerProcess> finder_;  // of the GPU, while the others load
  GpuFacts gpu_;
  GpuOracle oracle_;
  std::deque<Implementation> members_;
};

}  // namespace attndiff
