#include <map>
#include <optional>

#include "oracles/gpu/oracle_module.hpp"
#include "oracles/gpu/problem_on_device.hpp"
#include "oracles/gpu/solver.hpp"
#include "oracles/judge_row.hpp"
#include "runtime/error_text.hpp"

namespace attndiff {
namespace {

/// One index for each row of each tile, whether or not the tile has that row.
struct JudgeRows {
  ProblemView problem;
  std::span<const RowTile> tiles;
  const double* outputs;
  const RowStats* stats;
  PackedRows packing;
  const uint8_t* actual;
  Method method;

  __device__ void operator()(int64_t index, ErrorTally& tally) const {
    const RowTile& tile = tiles[index / kRowsInTile];
    if (index % kRowsInTile >= tile.count) return;
    const int64_t number = tile.rows_before + index % kRowsInTile;
    const auto* lse = reinterpret_cast<const float*>(actual + packing.lse_offset()) + number;
    RowStats row_stats = stats[number];
    judge_row(problem, tile.row(problem.group(), index % kRowsInTile),
              {problem.out_format(), actual + number * packing.row_bytes,
               packing.with_lse ? lse : nullptr, problem.out_scale},
              outputs + number * problem.v_head_dim, row_stats, method, tally);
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

  int64_t bytes() const { return outputs.bytes() + stats.bytes(); }
};

class Oracle final : public OracleModule {
 public:
  Error open(int host_wave_size, bool* has_matrix_instructions) override {
    return guarded_([&] {
      use_host_wave_size(host_wave_size);
      *has_matrix_instructions = solver_.emplace().has_matrix_instructions();
    });
  }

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
    const Error error = guarded_([&] {
      Solution& solution = solutions_[slot];
      solution.problem = solution.lists.upload(problem);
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
    });
    if (error != nullptr) solutions_.erase(slot);
    // That implementation needs memory too.
    if (error != nullptr || solver_->scratch_bytes() > kMostKeptScratch) solver_->release_scratch();
    return error;
  }

  Error read_truth(int64_t slot, int64_t row, double* output, RowStats* stats) override {
    return guarded_([&] {
      const Solution& solution = solutions_.at(slot);
      const int64_t channels = solution.problem->v_head_dim;
      solution.outputs.download({output, static_cast<size_t>(channels)}, row * channels);
      solution.stats.download({stats, 1}, row);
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

  Error judge(int64_t slot, const Method& method, bool with_lse, ErrorTally* tally) override {
    return guarded_([&] {
      const Solution& solution = solutions_.at(slot);
      const JudgeRows body{*solution.problem,
                           {solution.tiles.data(), static_cast<size_t>(solution.tile_count)},
                           solution.outputs.data(),
                           solution.stats.data(),
                           {*solution.problem, solution.rows, with_lse},
                           actual_.data(),
                           method};
      if (body.packing.bytes() > actual_.bytes()) throw std::out_of_range("no output has arrived");
      *tally = total_over(solution.tile_count * kRowsInTile, body, tallies_);
    });
  }

 private:
  static constexpr int64_t kMostKeptScratch = int64_t{1} << 30;
  static constexpr int64_t kMostKeptForRows = int64_t{128} << 20;

  ErrorText guarded_;
  int64_t peak_bytes_ = 0;
  std::optional<Solver> solver_;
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
