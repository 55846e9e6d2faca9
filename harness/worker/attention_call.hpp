#pragma once

#include <vector>

#include "attndiff/plugin.h"
#include "cases/memory_layout.hpp"
#include "harness/worker/arena.hpp"

namespace attndiff {

/// A case as the named scalars and tensors that plugin.h describes.
class AttentionCall {
 public:
  AttentionCall(const Case& c, const Problem& problem, const MemoryLayout& layout);

  /// Its pointers are null until materialise().
  attndiff_call view() const;

  /// Allocates every tensor and the workspace, and fills the inputs.
  void materialise(const Device& device, Arena& arena, uint64_t workspace_bytes);

  size_t output_buffer() const { return kOut; }
  size_t workspace_buffer() const { return tensors_.size(); }

 private:
  /// Tensor i is the arena's buffer i.
  enum : size_t { kQ, kK, kV, kOut };

  void add_tensor(const char* name, Format format, int32_t access, const TensorLayout& layout);
  void add_small_input(const char* name, Format format, const std::vector<int64_t>& shape,
                       const void* values);
  void add_integer(const char* name, int64_t value);

  const Problem& problem_;
  const MemoryLayout& layout_;
  std::vector<attndiff_scalar> scalars_;
  std::vector<attndiff_tensor> tensors_;
  std::vector<const void*> host_values_;  // for each tensor; null for those that the device fills
  void* workspace_ = nullptr;
  uint64_t workspace_bytes_ = 0;
};

}  // namespace attndiff
