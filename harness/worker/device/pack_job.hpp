#pragma once

#include "harness/worker/device/scan_job.hpp"
#include "numeric/host_device.hpp"
#include "oracles/row_tiles.hpp"

namespace attndiff {

/// The index of the last item that `starts_in_time`. The first item must, and none after one that
/// does not.
template <typename Item, typename Test>
ATTNDIFF_HOST_DEVICE size_t last_that(std::span<const Item> items, const Test& starts_in_time) {
  size_t first = 0;
  for (size_t end = items.size(); end - first > 1;) {
    const size_t middle = (first + end) / 2;
    (starts_in_time(items[middle]) ? first : end) = middle;
  }
  return first;
}

/// Rows of an output tensor, to be copied one after another. Each has an even number of bytes.
struct PackJob {
  const uint8_t* buffer = nullptr;  // the device's
  TensorLayout layout{};
  std::span<const NumberedRun> runs{};  // in logical order
  /// Their rows follow each other, from any number on.
  std::span<const RowTile> tiles{};
  int64_t group = 1;

  constexpr int64_t rows() const {
    return tiles.empty() ? 0 : rows_in(tiles) - tiles.front().rows_before;
  }
  constexpr int64_t row_bytes() const { return layout.shape[3] * bytes_of(layout.format); }

  ATTNDIFF_HOST_DEVICE const uint8_t* source_of(int64_t index) const {
    const int64_t number = tiles.front().rows_before + index;
    const RowTile& tile =
        tiles[last_that(tiles, [=](const RowTile& one) { return one.rows_before <= number; })];
    const RowId row = tile.row(group, number - tile.rows_before);
    const auto starts_in_time = [=](const NumberedRun& one) {
      return one.run.sequence < row.sequence ||
             (one.run.sequence == row.sequence && one.run.position <= row.query);
    };
    const TokenRun& run = runs[last_that(runs, starts_in_time)].run;
    return buffer + layout.offset(run.outer, row.head, run.slot + row.query - run.position) *
                        bytes_of(layout.format);
  }
};

}  // namespace attndiff
