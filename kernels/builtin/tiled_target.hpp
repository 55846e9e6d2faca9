// What `fused`, `splitkv` and `decomposed` share outside their kernels.
#pragma once

#include <cmath>
#include <string>

#include "kernels/builtin/options.hpp"
#include "kernels/builtin/query_tile.hpp"
#include "kernels/builtin/tile_shape.hpp"
#include "runtime/target.hpp"

namespace attndiff {

struct TileSizes {
  explicit TileSizes(const AttentionArgs& args) {
    with_tile_shape(args, [this](auto shape) {
      rows = shape.kRows;
      keys = shape.kKeys;
      channels = shape.kChannels;
    });
  }

  int rows = 0, keys = 0, channels = 0;
};

/// Roughly how long host execution takes on two cores. It counts every sequence as the longest.
inline double host_seconds(const AttentionArgs& args, int64_t splits) {
  // In nanoseconds, from timings of a Release build on x86-64-v3. Good to a factor of two.
  constexpr double kPerBlock = 20000;
  constexpr double kPerKeyTile = 20000;
  constexpr double kPerLoadedElement = 0.5;
  constexpr double kPerDecodedElement = 4;
  constexpr double kPerProduct = 0.13;
  constexpr double kPerScore = 12;
  constexpr double kPerStoredElement = 6;

  const TileSizes tile(args);
  const auto parts = static_cast<double>(splits);
  const double rows = fullest_tile(args, tile.rows) + 3;
  const double keys = mean_visible_keys(args);
  const double key_tiles = keys / tile.keys + std::fmin(parts, keys);
  const double per_element = args.kv_format == args.format ? kPerLoadedElement : kPerDecodedElement;
  const double per_key = 2 * tile.channels * (per_element + rows * kPerProduct) + rows * kPerScore;
  const double per_tile = parts * kPerBlock + key_tiles * (kPerKeyTile + tile.keys * per_key) +
                          std::fmin(parts, keys + 1) * rows * tile.channels * kPerStoredElement;
  const auto tiles = static_cast<double>(tile_count(args, tile.rows));
  return tiles * per_tile * 1e-9 / (tiles * parts > 1 ? 2 : 1);
}

/// The GPU, or the host at some wave size.
class TiledTarget {
 public:
  /// GPU builds take the host's option too, so that one config serves both.
  explicit TiledTarget(PluginOptions& options)
      : host_wave_size_(options.take_count("host_wave_size", 64)) {
    if (host_wave_size_ != 32 && host_wave_size_ != 64) {
      throw StatusError(ATTNDIFF_ERROR, "option 'host_wave_size' must be 32 or 64");
    }
    try {
      compute_units_ = compute_unit_count();
    } catch (const HipError& error) {
      throw StatusError(ATTNDIFF_UNSUPPORTED, error.what());
    }
  }

  int compute_units() const { return compute_units_; }

  /// Declines work so slow on the host that it would be taken for a hang.
  void check_affordable(const AttentionArgs& args, int64_t splits) const {
    if (kOnHost) check_affordable_on_host(host_seconds(args, splits));
  }

  static void check_affordable_on_host(double seconds) {
    constexpr double kLongestSeconds = 10;
    if (!kOnHost || seconds <= kLongestSeconds) return;
    throw StatusError(ATTNDIFF_UNSUPPORTED,
                      "running this GPU kernel on the host would take about " +
                          std::to_string(std::llround(seconds)) +
                          " s on two cores; use --impl cpu, or a GPU");
  }

  std::string path(const char* kernel, const AttentionArgs& args) const {
    const TileSizes tile(args);
    return std::string(kernel) + " d" + std::to_string(tile.channels) + " " +
           std::to_string(tile.rows) + "x" + std::to_string(tile.keys) + path_suffix();
  }

  std::string path_suffix() const {
    return kOnHost ? " host-wave" + std::to_string(host_wave_size_) : "";
  }

  /// Call before launching.
  hipStream_t enter(const attndiff_call& call) const {
    use_host_wave_size(static_cast<int>(host_wave_size_));
    return static_cast<hipStream_t>(call.stream);
  }

 private:
  int64_t host_wave_size_;
  int compute_units_ = 0;
};

}  // namespace attndiff
