#include <map>
#include <optional>

#include "oracles/gpu/oracle_module.hpp"
#include "oracles/gpu/problem_on_device.hpp"
#include "oracles/gpu/round_rows.hpp"
#include "oracles/gpu/screen/screened_tiles.hpp"
#include "oracles/gpu/solver.hpp"
#include "runtime/error_text.hpp"

namespace attndiff {
namespace {

/// One index for each row of each tile, whether or not the tile has that row.
struct JudgeRows {
  ProblemView problem;
  std::span<const RowTile> tiles;
  const double* outputs;
  const RowStats* stats;
  PackedOutput actual;
  const RowTile* tiles_in_output;  // the same tiles, numbered as the output has them
  Method method;

  __device__ void operator()(int64_t index, ErrorTally& tally) const {
    const RowTile& tile = tiles[index / kRowsInTile];
    if (index % kRowsInTile >= tile.count) return;
    const int64_t number = tile.rows_before + index % kRowsInTile;
    const int64_t in_output =
        tiles_in_output[index / kRowsInTile].rows_before + index % kRowsInTile;
    RowStats row_stats = stats[number];
    judge_row(problem, tile.row(problem.group(), index % kRowsInTile),
              actual.row(problem, in_output), outputs + number * problem.v_head_dim, row_stats,
              method, tally);
  }
};

struct Solution {
  ProblemOnDevice lists;
  std::optional<ProblemView> problem;
  DeviceArray<RowTile> tiles;
  int64_t tile_count = 0;
  int64_t rows = 0;
  DeviceArray<double> outputs;
  DeviceArray<RowStats> stats;

  /// If it is screened, the truth above is that of the `doubted` tiles alone.
  bool is_screened = false;
  screen::ScreenedTiles screened;
  std::vector<RowTile> doubted;  // numbered as among all tiles
  DeviceArray<RowTile> doubted_on_device;

  int64_t bytes() const { return outputs.bytes() + stats.bytes() + screened.bytes(); }

  /// Where the truth has the row of that number among all tiles.
  int64_t place_of(int64_t row) const {
    if (!is_screened) return row;
    int64_t before = 0;
    for (const RowTile& tile : doubted) {
      if (row >= tile.rows_before && row < tile.rows_before + tile.count)
        return before + row - tile.rows_before;
      before += tile.count;
    }
    throw std::out_of_range("fp64 has not judged that row");
  }
};

class Oracle final : public OracleModule {
 public:
  Error open(int host_wave_size, bool* has_matrix_instructions) override {
    return guarded_([&] {
      use_host_wave_size(host_wave_size);
      *has_matrix_instructions = solver_.emplace().has_matrix_instructions();
      screen_solver_.emplace();
    });
  }

  bool screens_on_matrices() const override { return screen_solver_->has_matrix_instructions(); }

  bool ran_out_of_memory() const override { return guarded_.was_out_of_memory(); }

  int64_t peak_bytes() const override { return peak_bytes_; }

  void forget_truth() override {
    std::erase_if(solutions_, [](const auto& entry) {
      return entry.first != 0 || entry.second.bytes() > kMostKeptForRows;
    });
  }

  void forget_output() override {
    if (actual_.bytes() > kMostKeptForRows) actual_.release();
  }

  Error solve(int64_t slot, const ProblemView& problem, std::span<const RowTile> tiles,
              bool with_octaves) override {
    return fill(slot, problem, false,
                [&](Solution& solution) { solve_in_fp64(solution, problem, tiles, with_octaves); });
  }

  Error solve_rounded(const ProblemView& problem, std::span<const RowTile> tiles,
                      std::span<uint8_t> out, std::span<float> lse) override {
    const Error error = guarded_([&] {
      Solution solution;
      solution.problem = solution.lists.upload(problem);
      solve_in_fp64(solution, problem, tiles, false);
      DeviceArray<uint8_t> rounded_out;
      DeviceArray<float> rounded_lse;
      for_each_index(solution.tile_count * kRowsInTile * problem.v_head_dim,
                     RoundRows{*solution.problem, solution.tiles.data(), solution.outputs.data(),
                               solution.stats.data(), rounded_out.reserve(std::ssize(out)),
                               rounded_lse.reserve(std::ssize(lse))});
      rounded_out.download(out);
      rounded_lse.download(lse);
    });
    solver_->release_scratch();
    return error;
  }

  Error screen(int64_t slot, const ProblemView& problem, std::span<const RowTile> tiles,
               const AfterScreen& after) override {
    return fill(slot, problem, true, [&](Solution& solution) {
      solution.screened.solve(*screen_solver_, problem, *solution.problem, tiles, after);
      peak_bytes_ = std::max(peak_bytes_, screen_solver_->scratch_bytes() + solution.bytes());
    });
  }

  Error read_truth(int64_t slot, int64_t row, double* output, RowStats* stats) override {
    return guarded_([&] {
      const Solution& solution = solutions_.at(slot);
      const int64_t channels = solution.problem->v_head_dim;
      const int64_t place = solution.place_of(row);
      solution.outputs.download({output, static_cast<size_t>(channels)}, place * channels);
      solution.stats.download({stats, 1}, place);
    });
  }

  Error read_screened(int64_t slot, int64_t row, double* output, RowStats* stats) override {
    return guarded_([&] {
      const Solution& solution = solutions_.at(slot);
      *stats =
          solution.screened.read(row, {output, static_cast<size_t>(solution.problem->v_head_dim)});
    });
  }

  void pin(std::span<uint8_t> bytes) override { pinned_ = pin_on_host(bytes); }

  Error write_output(int64_t total, int64_t offset, std::span<const uint8_t> bytes) override {
    return guarded_([&] {
      if (offset < 0 || offset + std::ssize(bytes) > total)
        throw std::out_of_range("a piece lies outside its output");
      copy_to_device(actual_.reserve(total) + offset, bytes.data(), bytes.size(), nullptr);
    });
  }

  Error read_output(int64_t offset, std::span<uint8_t> bytes) override {
    return guarded_([&] { actual_.download(bytes, offset); });
  }

  std::span<const uint8_t> output_on_device() const override {
    return {actual_.data(), static_cast<size_t>(actual_.bytes())};
  }

  Error judge(int64_t slot, const Method& method, bool with_lse, ErrorTally* tally) override {
    const Error error = guarded_([&] {
      Solution& solution = solutions_.at(slot);
      const int64_t rows = solution.is_screened ? solution.screened.rows() : solution.rows;
      const PackedOutput output{{*solution.problem, rows, with_lse}, actual_.data()};
      if (output.packing.bytes() > actual_.bytes())
        throw std::out_of_range("no output has arrived");
      *tally = solution.is_screened ? judge_screened(solution, output, method)
                                    : judge_in_fp64(solution, output, solution.tiles, method);
    });
    trim_scratch(error);
    return error;
  }

 private:
  static constexpr int64_t kMostKeptScratch = int64_t{1} << 30;
  static constexpr int64_t kMostKeptForRows = int64_t{128} << 20;

  template <typename Body>
  Error fill(int64_t slot, const ProblemView& problem, bool is_screened, Body body) {
    const Error error = guarded_([&] {
      Solution& solution = solutions_[slot];
      solution.problem = solution.lists.upload(problem);
      solution.is_screened = is_screened;
      solution.doubted.clear();
      body(solution);
    });
    if (error != nullptr) solutions_.erase(slot);
    trim_scratch(error);
    return error;
  }

  /// The implementation that runs next needs memory too.
  void trim_scratch(Error error) {
    const auto is_too_much = [&] {
      return error != nullptr ||
             solver_->scratch_bytes() + screen_solver_->scratch_bytes() > kMostKeptScratch;
    };
    if (is_too_much()) solver_->release_scratch();
    if (is_too_much()) screen_solver_->release_scratch();
  }

  void solve_in_fp64(Solution& solution, const ProblemView& problem, std::span<const RowTile> tiles,
                     bool with_octaves) {
    solution.tiles.upload(tiles);
    solution.tile_count = std::ssize(tiles);
    solution.rows = rows_in(tiles);
    Batch batch{.problem = *solution.problem,
                .outputs = solution.outputs.reserve(solution.rows * problem.v_head_dim),
                .stats = solution.stats.reserve(solution.rows)};
    solver_->solve(problem, tiles, with_octaves, batch);
    peak_bytes_ = std::max(peak_bytes_, solver_->scratch_bytes() + solution.bytes());
    // Waits, since an implementation is about to be timed on this device.
    RowStats last;
    solution.stats.download({&last, 1});
  }

  ErrorTally judge_in_fp64(const Solution& solution, const PackedOutput& output,
                           const DeviceArray<RowTile>& tiles_in_output, const Method& method) {
    const JudgeRows body{*solution.problem,
                         {solution.tiles.data(), static_cast<size_t>(solution.tile_count)},
                         solution.outputs.data(),
                         solution.stats.data(),
                         output,
                         tiles_in_output.data(),
                         method};
    return total_over(solution.tile_count * kRowsInTile, body, tallies_);
  }

  ErrorTally judge_screened(Solution& solution, const PackedOutput& output, const Method& method) {
    screen::ScreenedTiles& screened = solution.screened;
    ErrorTally tally = screened.clear(output, method, {}, tallies_);
    if (tally.rows == screened.rows()) return tally;
    // The next output often leaves the same tiles.
    if (std::vector<RowTile> doubted = screened.doubted_tiles(); !std::ranges::equal(
            doubted, solution.doubted, {}, &RowTile::rows_before, &RowTile::rows_before)) {
      solution.doubted.clear();
      std::vector<RowTile> tiles;
      for (RowTile tile : doubted) {
        tile.rows_before = rows_in(tiles);
        tiles.push_back(tile);
      }
      solve_in_fp64(solution, screened.problem(), tiles, false);
      solution.doubted_on_device.upload(doubted);
      solution.doubted = std::move(doubted);
    }
    tally = screened.clear(output, method, solution.doubted, tallies_);
    tally.merge(judge_in_fp64(solution, output, solution.doubted_on_device, method));
    return tally;
  }

  ErrorText guarded_;
  int64_t peak_bytes_ = 0;
  std::optional<Solver> solver_;
  std::optional<screen::ScreenSolver> screen_solver_;
  std::map<int64_t, Solution> solutions_;
  DeviceBuffer pinned_;
  DeviceArray<uint8_t> actual_;
  DeviceArray<ErrorTally> tallies_;
};

}  // namespace
}  // namespace attndiff

attndiff::OracleModule* attndiff_oracle_module() {
  // Never destroyed: the runtime may be gone by the time that destructors run.
  static auto* const module = new attndiff::Oracle;
  return module;
}
