#pragma once

#include <optional>

#include "harness/worker/bench.hpp"
#include "harness/worker/dense/call_output.hpp"
#include "harness/worker/dense/token_tensor.hpp"

namespace attndiff {

/// What the inputs hold. The default is the case itself.
struct Contents {
  Alteration queries{};
  Alteration keys{};
  bool other_page_order = false;
  /// Those of other_contents().
  bool is_other = false;
};

/// The buffers of one call of "attention", planned in the bench's arena.
class AttentionRig {
 public:
  AttentionRig(Bench& bench, const Case& c, const Problem& problem);
  AttentionRig(const AttentionRig&) = delete;
  AttentionRig& operator=(const AttentionRig&) = delete;
  ~AttentionRig() = default;

  Call& call() { return call_; }
  CallOutput& output() { return output_; }
  bool has_filler() const;

  /// Rewrites what differs from the last contents, once the arena is committed. Q, K and V are
  /// written on the stream, and the rest at once.
  void fill(const Contents& contents, void* stream = nullptr);
  /// The next fill writes everything.
  void forget_contents() { held_.reset(); }

 private:
  void add_mask();
  /// All but Q, K and V.
  void fill_the_rest(const Problem& problem, bool other_page_order);

  Bench& bench_;
  const Case& case_;
  const Problem& problem_;
  Problem other_;
  Call call_;
  DeviceMap queries_;
  DeviceMap keys_;
  MemoryLayout layout_;
  TokenTensor q_;
  TokenTensor k_;
  TokenTensor v_;
  CallOutput output_;
  std::optional<MaskJob> mask_;
  size_t mask_buffer_ = 0;
  std::optional<Contents> held_;
};

}  // namespace attndiff
