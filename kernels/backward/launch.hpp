// The passes of one backward call, in their order.
#pragma once

#include "kernels/backward/row_passes.hpp"
#include "kernels/backward/tile_pass.hpp"
#include "runtime/for_each_index.hpp"

namespace attndiff::backward {

template <typename Review>
void launch_tiles(const GradientArgs& args, Gradient gradient, Review review, hipStream_t stream) {
  constexpr int64_t kMostBlocks = int64_t{1} << 20;
  constexpr int kSharedBytes = sizeof(GradientShape::Shared);
  const auto kernel = sum_gradient<Review>;
  check_hip(allow_shared_bytes(kernel, kSharedBytes), "reserving shared memory");
  const TilePass pass(args, gradient);
  const int64_t blocks = pass.blocks(args.forward);
  for (int64_t first = 0; first < blocks; first += kMostBlocks) {
    const auto now = static_cast<uint32_t>(std::min(kMostBlocks, blocks - first));
    hipLaunchKernelGGL(kernel, now, kBlockLanes, kSharedBytes, stream, args, pass, first, review);
    check_hip(hipGetLastError(), "launching the kernel of a gradient");
  }
}

template <typename Review>
void launch_backward(const GradientArgs& args, Review review, hipStream_t stream) {
  const auto clear_padding = [&](const TokenLayout& layout, const FloatRows& rows,
                                 RowCounts counts) {
    if (layout.lengths.data != nullptr || layout.prefix_sums.data != nullptr)
      for_each_index(counts.total(), ClearRows{rows, counts}, stream);
  };
  clear_padding(args.forward.q_layout, args.dq, args.query_rows);
  clear_padding(args.forward.kv_layout, args.dk, args.key_rows);
  clear_padding(args.forward.kv_layout, args.dv, args.key_rows);

  const FindRowDots row_dots{args};
  for_each_index(row_dots.count(), row_dots, stream);
  for (const Gradient gradient : {Gradient::dk, Gradient::dv, Gradient::dq})
    launch_tiles(args, gradient, review, stream);
  if (args.d_sinks != nullptr) for_each_index(args.heads(), SumSinkGradient{args}, stream);
  if (const SumMaskGradient mask{args}; mask.count() > 0)
    for_each_index(mask.count(), mask, stream);
}

}  // namespace attndiff::backward
