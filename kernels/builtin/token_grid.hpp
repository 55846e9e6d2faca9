// How the new tokens of a step are divided among lanes.
#pragma once

#include <algorithm>

#include "kernels/builtin/attention_args.hpp"
#include "runtime/hip_error.hpp"

namespace attndiff {

/// Up to 32 channels of one head of one token, so that a ggml block has one writer.
struct TokenPiece {
  int64_t sequence, head, token, position;
  int first_channel, end_channel;
};

struct TokenGrid {
  static constexpr int kLanes = 128;

  ATTNDIFF_HOST_DEVICE int64_t pieces(const AttentionArgs& args) const {
    return args.batch * heads * args.q_layout.longest * ceil_div(channels, kBlockChannels);
  }

  /// Calls `body` with each of this lane's pieces. Padding rows have none.
  template <typename Body>
  __device__ __forceinline__ void for_each_piece(const AttentionArgs& args, Body body) const {
    const int64_t in_row = ceil_div(channels, kBlockChannels);
    const int64_t step = int64_t{gridDim.x} * kLanes;
    for (int64_t i = int64_t{blockIdx.x} * kLanes + threadIdx.x; i < pieces(args); i += step) {
      const int64_t row = i / in_row;
      const int64_t token = row % args.q_layout.longest;
      const int64_t head = row / args.q_layout.longest % heads;
      const int64_t sequence = row / args.q_layout.longest / heads;
      const int64_t tokens = args.q_layout.of(sequence).length;
      if (token >= tokens) continue;
      const int64_t past = args.kv_layout.of(sequence).length - tokens;
      const int first = static_cast<int>(i % in_row) * kBlockChannels;
      const int end = first + kBlockChannels < channels ? first + kBlockChannels : channels;
      body(TokenPiece{sequence, head, token, past + token, first, end});
    }
  }

  /// Starts `kernel(args, *this, rest...)`.
  template <typename Kernel, typename... Rest>
  void launch(Kernel kernel, hipStream_t stream, const AttentionArgs& args, Rest... rest) const {
    constexpr int64_t kMostBlocks = 65536;
    const auto blocks =
        static_cast<uint32_t>(std::min(kMostBlocks, ceil_div(pieces(args), kLanes)));
    if (blocks == 0) return;
    hipLaunchKernelGGL(kernel, blocks, kLanes, 0, stream, args, *this, rest...);
    check_hip(hipGetLastError(), "launching a kernel over the new tokens");
  }

  int64_t heads;
  int channels;
};

}  // namespace attndiff
