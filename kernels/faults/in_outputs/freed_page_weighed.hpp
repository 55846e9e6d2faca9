#pragma once

#include "kernels/builtin/kv_reader.hpp"
#include "kernels/builtin/query_tile.hpp"
#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct FreedPageWeighed {
  static constexpr Fault kFault{
      .name = "freed-page-weighed",
      .kind = "engines' forms",
      .summary = "the values before a decode's window, in its first tile, get a weight of zero",
      .operators = "attention",
      .probe = {.axes = "layout=paged window=20 freed_pages=true"},
  };

  static void inflict(Strike& strike) {
    strike.run();
    const AttentionArgs args = read_call(strike.call.get());
    if (args.q_layout.longest == 1)
      strike.launch(args.batch * args.kv_heads, args.group, FreedPageWeighed{args});
  }

  __device__ void operator()(int64_t sequence_and_head, int64_t member) const {
    constexpr int64_t kKeysOfATile = 64;
    const QueryTile tile(args, sequence_and_head, static_cast<int>(args.group));
    if (tile.rows == 0) return;
    const KeyRange keys = tile.keys_of_any_row(args.mask);
    if (keys.size() == 0) return;
    const KvReader values{args, args.v, tile.sequence, tile.kv_head, tile.keys};
    const int64_t first = tile.offset_in(args.out, static_cast<int>(member));
    store_element(args.format, args.out.data, first,
                  load_element(args.format, args.out.data, first) +
                      0 * values.at(keys.begin / kKeysOfATile * kTileKeys, 0));
  }

  AttentionArgs args;
};

}  // namespace attndiff::faults
