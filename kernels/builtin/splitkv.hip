// `splitkv`: each block takes a tile of query rows over one part of the keys, and a second kernel
// merges the parts.
#include <algorithm>
#include <memory>

#include "kernels/builtin/attend.hpp"
#include "kernels/builtin/merge_splits.hpp"
#include "kernels/builtin/plugin_table.hpp"
#include "kernels/builtin/tiled_target.hpp"

namespace attndiff {
namespace {

class SplitKv {
 public:
  static constexpr const char* kName = "splitkv";

  explicit SplitKv(PluginOptions& options) : target_(options) {}

  PlanSummary summarise(const AttentionArgs& args) const {
    const Plan plan = make_plan(args);
    target_.check_affordable(args, plan.splits);
    // The spare bytes let `run` align a workspace that is not.
    return {target_.path(kName, args), plan.splits, plan.record_bytes() + alignof(Float4) - 1};
  }

  void run(const AttentionArgs& args, const attndiff_call& call) const {
    const hipStream_t stream = target_.enter(call);
    Plan plan = make_plan(args);
    void* workspace = call.workspace;
    size_t space = call.workspace_bytes;
    plan.partials.records =
        static_cast<Float4*>(std::align(alignof(Float4), plan.record_bytes(), workspace, space));
    for (int64_t first = 0; first < plan.tiles; first += plan.tiles_per_pass) {
      const Pass pass{first, std::min(plan.tiles_per_pass, plan.tiles - first), plan.splits};
      launch_attend(args, pass, plan.partials, stream);
      launch_merge(args, pass, plan.partials, plan.tile_rows, stream);
    }
  }

 private:
  static constexpr int64_t kMostSplits = 1024;
  /// A larger call runs in several passes, which reuse the workspace.
  static constexpr int64_t kMostWorkspaceBytes = int64_t{kOnHost ? 40 : 256} << 20;

  struct Plan {
    uint64_t record_bytes() const {
      return static_cast<uint64_t>(tiles_per_pass * splits * partials.bytes_per_block());
    }

    int tile_rows;
    int64_t tiles;
    int splits;
    int64_t tiles_per_pass;
    Partials partials;
  };

  /// Enough blocks to fill the device, unless that would leave each with too little to do.
  int64_t choose_splits(const AttentionArgs& args, int64_t tiles) const {
    constexpr int64_t kBlocksPerComputeUnit = 4;
    constexpr int64_t kFewestKeysPerSplit = 128;
    const int64_t to_fill = ceil_div(kBlocksPerComputeUnit * target_.compute_units(), tiles);
    const int64_t worthwhile = std::llround(mean_visible_keys(args)) / kFewestKeysPerSplit;
    return std::clamp<int64_t>(std::min(to_fill, worthwhile), 1, kMostSplits);
  }

  Plan make_plan(const AttentionArgs& args) const {
    if (args.splits > kMostSplits) {
      throw StatusError(ATTNDIFF_UNSUPPORTED, "splitkv takes at most 1024 splits");
    }
    const int tile_rows = TileSizes(args).rows;
    const int64_t tiles = tile_count(args, tile_rows);
    const Partials partials{nullptr, fullest_tile(args, tile_rows), (args.v_head_dim + 3) / 4};
    if (tiles == 0) return {tile_rows, 0, 1, 0, partials};
    const int64_t splits = args.splits > 0 ? args.splits : choose_splits(args, tiles);
    const int64_t blocks =
        std::min(kMostBlocksPerPass, kMostWorkspaceBytes / partials.bytes_per_block());
    return {tile_rows, tiles, static_cast<int>(splits),
            std::clamp<int64_t>(blocks / splits, 1, tiles), partials};
  }

  TiledTarget target_;
};

}  // namespace
}  // namespace attndiff

const attndiff_plugin* attndiff_plugin_entry(uint32_t /*newest_abi*/) {
  return attndiff::PluginTable<attndiff::SplitKv>::get();
}
