#pragma once

#include "harness/worker/dense/call_output.hpp"
#include "harness/worker/dense/kv_cache.hpp"

namespace attndiff {

/// What a step tells the implementation about its lengths, which a refusal gets wrong on purpose.
struct StepWindow {
  int64_t rows;
  int64_t total_len;
  std::vector<int32_t> kv_lens;
};

/// One prepared call of "cached_attention". It takes over the bench's arena.
class StepRig {
 public:
  /// The cache must be reset before run() is called.
  StepRig(Bench& bench, const Case& c, const Problem& step, StepWindow window, KvCache& cache);
  StepRig(const StepRig&) = delete;
  StepRig& operator=(const StepRig&) = delete;
  ~StepRig() = default;

  /// Gives the prepared call and its cache the contents of another step of the same shapes.
  void replace(const Problem& step, StepWindow window);
  void fill(Alteration::Filler filler);
  PreparedCall& call() { return *prepared_; }
  CallOutput& output() { return output_; }

 private:
  Bench& bench_;
  const Problem* step_;
  StepWindow window_;
  KvCache& cache_;
  Call call_;
  DeviceMap queries_;
  DeviceMap new_keys_;
  MemoryLayout layout_;
  TokenTensor q_;
  TokenTensor k_;
  TokenTensor v_;
  CallOutput output_;
  std::optional<PreparedCall> prepared_;
};

}  // namespace attndiff
