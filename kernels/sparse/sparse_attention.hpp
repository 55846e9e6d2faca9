// The operator "sparse_attention": reads the call, and launches its kernels.
#pragma once

#include "kernels/sparse/attend_selected.hpp"

namespace attndiff::sparse {

class SparseAttention {
 public:
  explicit SparseAttention(const attndiff_call& call) {
    const attndiff_tensor* given = attndiff_find_tensor(&call, "q");
    refuse_unless(given != nullptr && is_floating(given->format), "q must be fp32, fp16 or bf16");
    const attndiff_tensor& q = tensor_of(call, "q", given->format, {kAnySize, kAnySize, kAnySize});
    refuse_unless(q.shape[1] > 0 && (q.shape[2] == kV32Channels || q.shape[2] == kV4Channels),
                  "q must have heads of 576 or 512 channels");
    tokens_ = q.shape[0];
    args_.format = static_cast<Format>(q.format);
    args_.heads = q.shape[1];
    args_.channels = static_cast<int>(q.shape[2]);
    args_.scale = static_cast<float>(attndiff_real(&call, "scale", 0));
    args_.q = q.data;
    args_.q_stride = q.strides[0];
    const attndiff_tensor& out =
        tensor_of(call, "out", q.format, {tokens_, args_.heads, kValueChannels});
    args_.out = out.data;
    args_.out_stride = out.strides[0];
    args_.selected = {call, "cache", "indices", "cache_fnuz", tokens_, args_.channels};
    args_.window = {call, "window_cache", "window_indices", "window_fnuz", tokens_, args_.channels};
    if (attndiff_find_tensor(&call, "sinks") != nullptr)
      args_.sinks = Rows<const float>(tensor_of(call, "sinks", ATTNDIFF_FP32, {args_.heads}));
    if (attndiff_find_tensor(&call, "lse") != nullptr)
      args_.lse = Rows<float>(tensor_of(call, "lse", ATTNDIFF_FP32, {tokens_, args_.heads}));
    args_.splits = split_count(call, tokens_ * head_groups(), entries(), int64_t{4} * kTileKeys);
  }

  StagePlan plan() const {
    const int64_t tiles = entries() / kTileKeys + args_.splits;
    return {args_.splits, static_cast<uint64_t>(tokens_per_pass() * bytes_per_token()),
            30e-6 * static_cast<double>(tiles) * static_cast<double>(tokens_ * head_groups())};
  }

  void run(void* workspace, hipStream_t stream) const {
    refuse_unless(reinterpret_cast<uintptr_t>(workspace) % alignof(PartialSums) == 0,
                  "the workspace must be aligned to 16 bytes");
    check_hip(allow_shared_bytes(attend_selected, sizeof(SelectedTile)),
              "asking for shared memory");
    for (int64_t first = 0; first < tokens_; first += tokens_per_pass()) {
      const TokenPass pass{first, std::min(tokens_per_pass(), tokens_ - first),
                           static_cast<PartialSums*>(workspace)};
      hipLaunchKernelGGL(attend_selected, grid_for(pass.count * head_groups() * args_.splits),
                         kLanes, sizeof(SelectedTile), stream, args_, pass);
      check_hip(hipGetLastError(), "launching the sparse attention kernel");
      hipLaunchKernelGGL(merge_selected, grid_for(pass.count * args_.heads), kLanes, 0, stream,
                         args_, pass);
      check_hip(hipGetLastError(), "launching the merge kernel");
    }
  }

 private:
  /// A larger call runs in several passes, which reuse the workspace.
  static constexpr int64_t kMostWorkspaceBytes = int64_t{kOnHost ? 8 : 256} << 20;

  int64_t entries() const { return args_.selected.width + args_.window.width; }
  int64_t head_groups() const { return ceil_div(args_.heads, int64_t{kTileHeads}); }
  int64_t bytes_per_token() const {
    return args_.heads * args_.splits * int64_t{sizeof(PartialSums)};
  }
  int64_t tokens_per_pass() const {
    return std::max<int64_t>(1, std::min(tokens_, kMostWorkspaceBytes / bytes_per_token()));
  }

  int64_t tokens_ = 0;
  SelectedArgs args_{};
};

}  // namespace attndiff::sparse
