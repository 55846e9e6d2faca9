// `cpu`: a threaded Eigen kernel, for long lengths on machines with no GPU.
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "kernels/builtin/eigen_stream.hpp"
#include "kernels/builtin/plugin_table.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {
namespace {

constexpr int kTileRows = 128;

/// The work in GFLOP, with loads and exponentials priced as arithmetic. It counts every sequence
/// as the longest.
double estimate_gflop(const AttentionArgs& args) {
  constexpr double kLoadAsRows = 10;
  constexpr double kExponentialAsChannels = 20;
  const double rows = fullest_tile(args, kTileRows) + kLoadAsRows;
  return 4e-9 * static_cast<double>(tile_count(args, kTileRows)) * rows * mean_visible_keys(args) *
         (0.5 * (args.head_dim + args.v_head_dim) + kExponentialAsChannels);
}

/// Divides the keys when there are too few tiles to share out. The number of threads plays no part,
/// so it cannot change the result.
int64_t key_parts(const AttentionArgs& args) {
  constexpr int64_t kEnoughTasks = 64;
  constexpr int64_t kFewestKeys = 4096;
  const int64_t tiles = std::max<int64_t>(1, tile_count(args, kTileRows));
  return std::max<int64_t>(
      1,
      std::min<int64_t>(kEnoughTasks / tiles, std::llround(mean_visible_keys(args)) / kFewestKeys));
}

class EigenKernel {
 public:
  static constexpr const char* kName = "cpu";

  explicit EigenKernel(PluginOptions& options)
      : max_gflop_(options.take_count("max_gflop", kGflopPerThread * thread_count())) {}

  PlanSummary summarise(const AttentionArgs& args) const {
    const double gflop = estimate_gflop(args);
    if (gflop > static_cast<double>(max_gflop_)) {
      throw StatusError(ATTNDIFF_UNSUPPORTED,
                        "this case takes about " + std::to_string(std::llround(gflop)) +
                            " GFLOP and option max_gflop is " + std::to_string(max_gflop_) +
                            "; raise it together with --timeout, or use a GPU");
    }
    return {.path = "eigen", .splits = key_parts(args)};
  }

  void run(const AttentionArgs& args, const attndiff_call& /*call*/) const {
    const int64_t tiles = tile_count(args, kTileRows);
    const int64_t parts = key_parts(args);
    std::vector<StreamedRows> partials(static_cast<size_t>(parts > 1 ? tiles * parts : 0));
    parallel_for(tiles * parts, [&](int64_t task) {
      const QueryTile tile(args, task / parts, kTileRows);
      if (tile.rows == 0) return;
      StreamedRows rows =
          stream_keys(args, tile, tile.keys_of_any_row(args.mask).part(task % parts, parts));
      if (parts == 1) {
        store_rows(args, tile, rows);
      } else {
        partials[static_cast<size_t>(task)] = std::move(rows);
      }
    });
    for (int64_t index = 0; parts > 1 && index < tiles; ++index) {
      StreamedRows* first = partials.data() + index * parts;
      for (int64_t part = 1; part < parts; ++part) first->absorb(first[part]);
      store_rows(args, QueryTile(args, index, kTileRows), *first);
    }
  }

 private:
  /// 15 s of a core that does 33 GFLOP/s.
  static constexpr int64_t kGflopPerThread = 500;

  int64_t max_gflop_;
};

}  // namespace
}  // namespace attndiff

const attndiff_plugin* attndiff_plugin_entry(uint32_t /*newest_abi*/) {
  return attndiff::PluginTable<attndiff::EigenKernel>::get();
}
