// `fused`: each block takes a tile of query rows over all their keys, and writes the output.
#include <algorithm>

#include "kernels/builtin/attend.hpp"
#include "kernels/builtin/plugin_table.hpp"
#include "kernels/builtin/tiled_target.hpp"

namespace attndiff {
namespace {

struct OutputEpilogue {
  template <typename T>
  __device__ OutputRow<T> open(const AttentionArgs& args, const QueryTile& tile, int /*block*/,
                               int row, RowWeights weights) const {
    return {args, tile, row, weights};
  }
};

class Fused {
 public:
  static constexpr const char* kName = "fused";

  explicit Fused(PluginOptions& options) : target_(options) {}

  PlanSummary summarise(const AttentionArgs& args) const {
    target_.check_affordable(args, 1);
    return {.path = target_.path(kName, args)};
  }

  void run(const AttentionArgs& args, const attndiff_call& call) const {
    const hipStream_t stream = target_.enter(call);
    const int64_t tiles = tile_count(args, TileSizes(args).rows);
    for (int64_t first = 0; first < tiles; first += kMostBlocksPerPass) {
      const Pass pass{first, std::min(kMostBlocksPerPass, tiles - first), 1};
      launch_attend(args, pass, OutputEpilogue{}, stream);
    }
  }

 private:
  TiledTarget target_;
};

}  // namespace
}  // namespace attndiff

const attndiff_plugin* attndiff_plugin_entry(uint32_t /*newest_abi*/) {
  return attndiff::PluginTable<attndiff::Fused>::get();
}
