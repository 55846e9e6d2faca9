// Rotary position embedding, and the kernel that applies it to q.
#pragma once

#include "kernels/builtin/attention_args.hpp"
#include "kernels/builtin/element.hpp"
#include "kernels/builtin/token_grid.hpp"

namespace attndiff {

struct Rope {
  /// One channel of the rotated row that starts at element `row` of `tensor`.
  ATTNDIFF_HOST_DEVICE float rotated(Format format, const HeadTensor& tensor, int64_t row,
                                     int64_t position, int channel) const {
    const auto read = [&](int index) {
      return load_element(format, tensor.data, row + index * tensor.channel_stride);
    };
    if (channel >= 2 * pairs) return read(channel);
    const bool is_y = interleaved ? channel % 2 != 0 : channel >= pairs;
    const int pair = interleaved ? channel / 2 : channel - (is_y ? pairs : 0);
    const int distance = interleaved ? 1 : pairs;
    // The products are exact in double, so neither cancellation nor contraction costs a bit.
    const double own = read(channel);
    const double other = is_y ? read(channel - distance) : -read(channel + distance);
    return static_cast<float>(own * cosines.at(position, pair) + other * sines.at(position, pair));
  }

  Table<float> cosines, sines;
  int pairs;  // 0 rotates nothing
  bool interleaved;
};

/// Writes the rotated rows of q to `target`, in the format of q.
static __global__ void __launch_bounds__(TokenGrid::kLanes)
    rotate_queries(const AttentionArgs args, const TokenGrid grid, const Rope rope,
                   const HeadTensor target) {
  grid.for_each_piece(args, [&](const TokenPiece& piece) {
    const int64_t from = args.q.offset(piece.sequence, piece.head, piece.token);
    const int64_t to = target.offset(piece.sequence, piece.head, piece.token);
    ATTNDIFF_KEEP_LOOP
    for (int channel = piece.first_channel; channel < piece.end_channel; ++channel) {
      store_element(args.format, target.data, to + channel * target.channel_stride,
                    rope.rotated(args.format, args.q, from, piece.position, channel));
    }
  });
}

}  // namespace attndiff
