#pragma once

#include "kernels/builtin/attention_args.hpp"

namespace attndiff::faults {

inline constexpr int kTileKeys = 64;
inline constexpr int kTileQueries = 16;

/// A row of the faulty kernel. They are numbered as [sequence, head, token], up to the longest
/// q_len.
struct Row {
  ATTNDIFF_HOST_DEVICE Row(const AttentionArgs& of_call, int64_t of_fault, int64_t number)
      : args(of_call),
        parameter(of_fault),
        token(number % args.q_layout.longest),
        head(number / args.q_layout.longest % (args.kv_heads * args.group)),
        sequence(number / args.q_layout.longest / (args.kv_heads * args.group)),
        queries(args.q_layout.of(sequence)),
        keys(args.kv_layout.of(sequence)) {}

  ATTNDIFF_HOST_DEVICE bool exists() const { return token < queries.length; }

  ATTNDIFF_HOST_DEVICE int64_t offset_in(const HeadTensor& tensor) const {
    return tensor.offset(queries.outer, head, queries.first_slot + token);
  }

  /// `tile` counts from the second, modulo their number.
  ATTNDIFF_HOST_DEVICE bool is_in_later_tile(int64_t key, int64_t tile) const {
    return key >= kTileKeys && key / kTileKeys == 1 + tile % (ceil_div(keys.length, kTileKeys) - 1);
  }

  const AttentionArgs& args;
  int64_t parameter;  // the fault's
  int64_t token, head, sequence;
  Tokens queries, keys;
};

}  // namespace attndiff::faults
