#pragma once

#include <optional>
#include <tuple>

#include "oracles/gpu/oracle_module.hpp"
#include "oracles/gpu/packed_output.hpp"
#include "oracles/gpu/screen/solver.hpp"
#include "oracles/screen/doubts.hpp"

namespace attndiff::screen {

/// One index for each row of each tile, whether or not the tile has that row.
struct ClearRows {
  ProblemView problem;
  const RowTile* tiles;
  const uint8_t* left_out;  // for each tile; null if none is
  const float* weighted_values;
  const ScreenSums* sums;
  PackedOutput output;
  Method method;
  float* doubts;  // for each index

  __device__ void operator()(int64_t index, ErrorTally& tally) const {
    const RowTile& tile = tiles[index / kRowsInTile];
    doubts[index] = 0;
    if (index % kRowsInTile >= tile.count) return;
    if (left_out != nullptr && left_out[index / kRowsInTile] != 0) return;
    const int64_t number = tile.rows_before + index % kRowsInTile;
    const RowId row = tile.row(problem.group(), index % kRowsInTile);
    doubts[index] = screen_row(
        problem, row, output.row(problem, number),
        {problem, row, sums[number], weighted_values + number * problem.v_head_dim}, method, tally);
  }
};

/// The screen's truth of one problem, and which of its tiles an output leaves to fp64.
class ScreenedTiles {
 public:
  /// The arguments are those of OracleModule::screen(), with the problem as the device sees it too.
  void solve(ScreenSolver& solver, const ProblemView& problem, const ProblemView& on_device,
             std::span<const RowTile> tiles, const AfterScreen& after) {
    problem_.emplace(problem);
    on_device_.emplace(on_device);
    tiles_.assign(tiles.begin(), tiles.end());
    sample_.assign(after.sample.begin(), after.sample.end());
    audited_.assign(after.audited.begin(), after.audited.end());
    tiles_on_device_.upload(tiles);
    solver.solve(problem, tiles,
                 {.problem = on_device,
                  .weighted_values = weighted_values_.reserve(rows() * problem.v_head_dim),
                  .sums = sums_.reserve(rows())});
    // Waits, since an implementation is about to be timed on this device.
    ScreenSums last;
    sums_.download({&last, 1});
  }

  const ProblemView& problem() const { return *problem_; }
  int64_t rows() const { return rows_in(tiles_); }
  int64_t bytes() const { return weighted_values_.bytes() + sums_.bytes() + doubts_.bytes(); }

  RowStats read(int64_t number, std::span<double> output) const {
    std::vector<float> weighted_values(output.size());
    ScreenSums sums;
    weighted_values_.download(weighted_values, number * std::ssize(output));
    sums_.download({&sums, 1}, number);
    const RowTile& tile = tiles_[index_of(number)];
    const RowId row = tile.row(problem().group(), number - tile.rows_before);
    return ScreenedRow(problem(), row, sums, weighted_values.data()).read(output);
  }

  /// Tallies the rows that it clears, but for those of the tiles `left_out`.
  ErrorTally clear(const PackedOutput& output, const Method& method,
                   std::span<const RowTile> left_out, DeviceArray<ErrorTally>& scratch) {
    std::vector<uint8_t> flags(left_out.empty() ? 0 : tiles_.size());
    for (const RowTile& tile : left_out) flags[index_of(tile.rows_before)] = 1;
    const int64_t count = std::ssize(tiles_) * kRowsInTile;
    return total_over(
        count,
        ClearRows{*on_device_, tiles_on_device_.data(), left_out_.upload(flags).data(),
                  weighted_values_.data(), sums_.data(), output, method, doubts_.reserve(count)},
        scratch);
  }

  /// Those for fp64, after a clear() that left none out. They keep their numbering here.
  std::vector<RowTile> doubted_tiles() const {
    std::vector<float> of_rows(tiles_.size() * kRowsInTile);
    doubts_.download(of_rows);
    std::vector<float> doubts(tiles_.size());
    for (size_t i = 0; i < of_rows.size(); ++i)
      doubts[i / kRowsInTile] = std::max(doubts[i / kRowsInTile], of_rows[i]);
    const auto start_of = [](const RowTile& tile) {
      return std::tuple(tile.sequence, tile.kv_head, tile.first);
    };
    std::vector<int64_t> chosen = left_to_fp64(doubts, std::ssize(sample_) / 2 + 1, [&](int64_t i) {
      return std::ranges::binary_search(sample_, start_of(tiles_[i]), {}, start_of);
    });
    for (const int64_t number : audited_) chosen.push_back(index_of(number));
    std::ranges::sort(chosen);
    chosen.erase(std::ranges::unique(chosen).begin(), chosen.end());
    std::vector<RowTile> tiles(chosen.size());
    std::ranges::transform(chosen, tiles.begin(), [&](int64_t i) { return tiles_[i]; });
    return tiles;
  }

 private:
  /// Of the tile that holds the row of that number.
  int64_t index_of(int64_t number) const {
    return std::ranges::upper_bound(tiles_, number, {}, &RowTile::rows_before) - tiles_.begin() - 1;
  }

  std::optional<ProblemView> problem_;
  std::optional<ProblemView> on_device_;
  std::vector<RowTile> tiles_;
  std::vector<RowTile> sample_;
  std::vector<int64_t> audited_;
  DeviceArray<RowTile> tiles_on_device_;
  DeviceArray<float> weighted_values_;
  DeviceArray<ScreenSums> sums_;
  DeviceArray<float> doubts_;
  DeviceArray<uint8_t> left_out_;
};

}  // namespace attndiff::screen
