#pragma once

#include <optional>
#include <vector>

#include "cases/layouts/memory_layout.hpp"
#include "cases/layouts/tensor_fill.hpp"
#include "harness/worker/call.hpp"

namespace attndiff {

/// A token map whose runs are also on the device, for fill jobs to read.
class DeviceMap {
 public:
  /// With room for a map of other lengths for that many sequences.
  DeviceMap(TokenMap map, Arena& arena, int64_t sequences);

  const TokenMap& map() const { return map_; }
  const TokenRun* runs() const {
    return reinterpret_cast<const TokenRun*>(arena_.pointer(buffer_));
  }
  /// Takes a map of the same tensors, once the arena is committed.
  void replace(TokenMap map);

 private:
  TokenMap map_;
  Arena& arena_;
  size_t buffer_;
};

/// What a worker itself needs on the host for a call with that many queries in a sequence: the
/// token maps, and two hashes of each row.
double map_and_hash_bytes(const Case& c, int64_t queries);

/// Q, K or V in an arena, with its scales if it has any.
class TokenTensor {
 public:
  /// With `shares_with`, it is a view of that tensor's buffer.
  TokenTensor(const char* name, Role role, const TensorLayout& layout, const DeviceMap& tokens,
              const InputSpec& spec, Arena& arena, const TokenTensor* shares_with = nullptr);

  /// With `broadcast_heads`, its one head is shown as that many.
  void add_to(Call& call, int32_t access, int64_t broadcast_heads = 0) const;

  /// Gives it the scales for a tensor or a head that these inputs have.
  void replace_scales(const InputSpec& spec);
  /// Fills it with the problem's values, once the arena is committed.
  FillJob job(const Problem& problem, const Alteration& alteration) const;

  /// These three leave out the idle pages.
  TensorLayout layout_in_use() const;
  std::vector<uint8_t> download() const {
    return arena_.download(buffer_, arena_.planned(buffer_).idle_bytes);
  }
  void upload(const std::vector<uint8_t>& bytes) const {
    arena_.upload(buffer_, bytes.data(), arena_.planned(buffer_).idle_bytes);
  }

 private:
  struct Scales {
    const char* name;
    TensorLayout layout;
    size_t buffer;
  };

  void plan_scales(const InputSpec& spec, Arena& arena);
  void compute_scales(const InputSpec& spec);

  const char* name_;
  Role role_;
  TensorLayout layout_;
  const DeviceMap& tokens_;
  const Arena& arena_;
  size_t buffer_ = 0;
  std::optional<Scales> row_scales_;    // which the fill writes
  std::optional<Scales> fixed_scales_;  // for the tensor or for each head
  std::vector<float> fixed_values_;
};

}  // namespace attndiff
