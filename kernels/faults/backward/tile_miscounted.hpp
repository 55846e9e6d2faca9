// One tile that is lost from a gradient, or repeated in it.
#pragma once

#include "kernels/faults/faulty_kernel/gradient_step.hpp"

namespace attndiff::faults {

template <Gradient Spoiled, int Times>
struct TileCounted {
  static constexpr Fault named(std::string_view name, std::string_view summary) {
    return {.name = name,
            .kind = Times == 0 ? "gradients: tile lost" : "gradients: tile repeated",
            .summary = summary,
            .operators = "attention_backward",
            .parameter = {"percent",
                          "how far the tile lies into the last query's keys",
                          50,
                          {0, 99},
                          {0, 99}},
            .probe = prefill_probe()};
  }

  /// In the first head's last tile of queries, whose weights are the smallest under a causal mask.
  ATTNDIFF_HOST_DEVICE static void at(step::GradientPair& pair) {
    if (pair.gradient != Spoiled || pair.head != 0 || !pair.is_in_last_query_tile()) return;
    const int64_t last = pair.tile.first_position + pair.tile.queries.length - 1;
    const KeyRange seen = pair.args.forward.mask.keys_seen(last, last, pair.tile.keys.length);
    const int64_t chosen = seen.begin + seen.size() * pair.parameter / 100;
    if (pair.key / kGradientTile == chosen / kGradientTile) pair.count(Times);
  }
};

struct DqTileLost : TileCounted<Gradient::dq, 0> {
  static constexpr Fault kFault =
      named("dq-tile-lost", "one tile of 64 queries and 64 keys is left out of dq");
};

struct DqTileRepeated : TileCounted<Gradient::dq, 2> {
  static constexpr Fault kFault =
      named("dq-tile-repeated", "one tile of 64 queries and 64 keys is added to dq twice");
};

struct DkTileLost : TileCounted<Gradient::dk, 0> {
  static constexpr Fault kFault =
      named("dk-tile-lost", "one tile of 64 queries and 64 keys is left out of dk");
};

struct DkTileRepeated : TileCounted<Gradient::dk, 2> {
  static constexpr Fault kFault =
      named("dk-tile-repeated", "one tile of 64 queries and 64 keys is added to dk twice");
};

struct DvTileLost : TileCounted<Gradient::dv, 0> {
  static constexpr Fault kFault =
      named("dv-tile-lost", "one tile of 64 queries and 64 keys is left out of dv");
};

struct DvTileRepeated : TileCounted<Gradient::dv, 2> {
  static constexpr Fault kFault =
      named("dv-tile-repeated", "one tile of 64 queries and 64 keys is added to dv twice");
};

}  // namespace attndiff::faults
