#pragma once

#include <array>

#include "harness/worker/bench.hpp"
#include "harness/worker/dense/token_tensor.hpp"

namespace attndiff {

/// The cache that a case's steps append to, with its page table and RoPE tables, in the bench's
/// lasting arena.
class KvCache {
 public:
  /// K's buffer and V's.
  using Bytes = std::array<std::vector<uint8_t>, 2>;

  /// `last` is the case's last step.
  KvCache(Bench& bench, const Case& c, const Problem& last);
  KvCache(const KvCache&) = delete;
  KvCache& operator=(const KvCache&) = delete;
  ~KvCache() = default;

  int64_t capacity() const { return whole_.longest().kv; }
  void add_to(Call& call) const;
  /// From now on it is the cache of another step, and holds that step's past. `call` gets its
  /// tables.
  void replace(const Problem& step, const Call& call);

  /// Fills every slot with values that are none of the case's. The first call allocates.
  void reset(Alteration::Filler filler);
  Bytes download() const { return {k_.download(), v_.download()}; }
  void upload(const Bytes& bytes) const {
    k_.upload(bytes[0]);
    v_.upload(bytes[1]);
  }

  /// How the cache differs from what `step` should have made of `before`; empty if it does not.
  /// Slots below `free_until` that hold no token may have been written with padding.
  std::string fault_after(const Problem& step, int64_t free_until, const Bytes& before) const;

 private:
  void compute_rope_tables();
  std::string tensor_fault(const TokenTensor& tensor, const Problem& step, int64_t free_until,
                           const std::vector<uint8_t>& before) const;

  Bench& bench_;
  Problem whole_;  // every sequence fills the capacity
  Case placement_;
  DeviceMap slots_;
  MemoryLayout layout_;
  TokenTensor k_;
  TokenTensor v_;
  std::vector<float> cosines_;
  std::vector<float> sines_;
  int64_t positions_;  // in those tables
  bool allocated_ = false;
};

}  // namespace attndiff
