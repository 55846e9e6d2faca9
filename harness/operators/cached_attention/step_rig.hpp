#pragma once

#include "harness/operators/cached_attention/kv_cache.hpp"
#include "harness/worker/rig.hpp"
#include "harness/worker/tensors/call_output.hpp"

namespace attndiff {

/// What a step tells the implementation about its lengths, which a refusal gets wrong on purpose.
struct StepWindow {
  int64_t rows;
  int64_t total_len;
  std::vector<int32_t> kv_lens;
};

StepWindow window_of(const Case& c, const Problem& step);

/// One step, on the cache as the steps before it left it. It takes over the bench's arena.
class StepRig final : public Rig {
 public:
  StepRig(Bench& bench, const Case& c, const Problem& step, StepWindow window, KvCache& cache);

  Call& call() override { return call_; }
  CallShape shape() const override;
  void fill(const Contents& contents, void* stream) override;
  /// Every fill writes everything.
  void forget_contents() override {}
  RowHashes hashes() override { return output_.hashes(); }

  RowHashes report(const RunRequest& request, const Method& method, RunReply& reply) override {
    return output_.report(request, method, reply);
  }

  /// Checks what the run made of the cache.
  void watch(const std::function<void()>& run, RunReply& reply) override;

 private:
  void refill_the_rest(const Contents& contents);

  Bench& bench_;
  const Case& case_;
  const Problem& own_;
  Problem held_;
  StepWindow window_;
  KvCache& cache_;
  /// The cache before the first judged run.
  std::optional<KvCache::Bytes> built_;
  Call call_;
  DeviceMap queries_;
  DeviceMap new_keys_;
  MemoryLayout layout_;
  TokenTensor q_;
  TokenTensor k_;
  TokenTensor v_;
  CallOutput output_;
};

}  // namespace attndiff
