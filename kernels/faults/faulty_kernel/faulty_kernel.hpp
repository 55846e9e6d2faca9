// A plain split-KV kernel, for the faults that no wrapper can cause. With no fault it is sound.
#pragma once

#include <cstdio>

#include "kernels/faults/faulty_kernel/faulty_softmax.hpp"
#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

inline int64_t choose_splits(const AttentionArgs& args, int64_t rows, int64_t keys_in_split) {
  constexpr int64_t kMostSplits = 1024;
  constexpr int64_t kEnoughLanes = 1 << 16;
  if (args.splits > 0) return args.splits;
  const int64_t wanted = ceil_div(std::llround(mean_visible_keys(args)), keys_in_split);
  return std::clamp<int64_t>(std::min(wanted, kEnoughLanes / std::max<int64_t>(rows, 1)), 1,
                             kMostSplits);
}

/// Declines work so slow that it would be taken for a hang.
inline void require_affordable(const AttentionArgs& args, int64_t rows) {
  constexpr double kMostProducts = kOnHost ? 0x1p32 : 0x1p40;
  const double products =
      static_cast<double>(rows) * mean_visible_keys(args) * (args.head_dim + args.v_head_dim);
  if (products > kMostProducts)
    throw StatusError(ATTNDIFF_UNSUPPORTED, "this fault's kernel is too slow for so large a case");
}

inline void run_faulty_kernel(Strike& strike) {
  const attndiff_call given = strike.call.get();
  const AttentionArgs args = read_call(given);
  const int64_t rows = args.batch * args.kv_heads * args.group * args.q_layout.longest;
  require_affordable(args, rows);
  const step::Schedule schedule = FaultTable::altered(strike.fault, step::Schedule{256, 0});
  const int64_t splits = choose_splits(args, rows, schedule.keys_in_split);
  const attndiff_tensor& k = *strike.call.tensor("k");
  const attndiff_tensor* pages = strike.call.tensor("page_table");
  const FaultyCall call{args,
                        strike.fault,
                        strike.parameter,
                        splits,
                        strike.scratch<float>(rows * splits * (args.v_head_dim + 2)),
                        extent_bytes(k),
                        extent_bytes(*strike.call.tensor("v")),
                        k.shape[2] * (pages != nullptr ? pages->shape[1] : 1)};
  std::snprintf(strike.reply.path, sizeof strike.reply.path, "%s", "plain split-KV");
  strike.reply.splits = splits;

  const int64_t in_time = splits - schedule.splits_after_merge;
  strike.launch(rows, in_time, SumSplit{call, 0});
  strike.launch(rows, args.v_head_dim, MergeSplits{call});
  strike.launch(rows, splits - in_time, SumSplit{call, in_time});
}

}  // namespace attndiff::faults
