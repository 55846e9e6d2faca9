#pragma once

#include "attndiff/plugin.h"
#include "oracles/error_tally.hpp"
#include "oracles/problem_view.hpp"
#include "oracles/row_tiles.hpp"

namespace attndiff {

/// What fp64 takes of a screened problem, besides the worst tiles that the screen does not clear.
struct AfterScreen {
  /// Of these it takes all that are not cleared. They are what it would judge with no screen.
  std::span<const RowTile> sample;
  /// It takes the tiles of the rows with these numbers if it takes any, so that Eigen can audit it.
  std::span<const int64_t> audited;
};

/// The GPU oracle. It is a library with its own C++ runtime, so no exception or container crosses
/// here: a call returns its error's text, or null. It holds one problem's truth in each slot.
class OracleModule {
 public:
  using Error = const char*;

  virtual ~OracleModule() = default;

  /// `host_wave_size` matters only to the build that runs on the CPU.
  virtual Error open(int host_wave_size, bool* has_matrix_instructions) = 0;
  virtual bool screens_on_matrices() const = 0;
  /// Whether the last error was only a lack of memory.
  virtual bool ran_out_of_memory() const = 0;
  /// The most that one solve() has held of the device's memory, in its large arrays.
  virtual int64_t peak_bytes() const = 0;
  /// Each keeps a little memory for the next problem.
  virtual void forget_truth() = 0;
  virtual void forget_output() = 0;
  /// The problem's lists are the host's, and its stored activations the device's.
  /// RowStats::octaves cost a second pass, and so are optional.
  virtual Error solve(int64_t slot, const ProblemView& problem, std::span<const RowTile> tiles,
                      bool with_octaves) = 0;
  /// What a backward kernel is handed: the output in the dtype and its log-sum-exp, by sequence,
  /// head and query. `tiles` are all of them. It then frees all of its memory.
  virtual Error solve_rounded(const ProblemView& problem, std::span<const RowTile> tiles,
                              std::span<uint8_t> out, std::span<float> lse) = 0;
  /// Like solve(), with the screen, which leaves fp64 until judge(). So the problem's lists and
  /// activations must last as long as the slot is used.
  virtual Error screen(int64_t slot, const ProblemView& problem, std::span<const RowTile> tiles,
                       const AfterScreen& after) = 0;
  /// Rows are numbered as in the tiles. A screened slot has those that fp64 judged last.
  virtual Error read_truth(int64_t slot, int64_t row, double* output, RowStats* stats) = 0;
  virtual Error read_screened(int64_t slot, int64_t row, double* output, RowStats* stats) = 0;
  /// As DeviceModule::pin(), for what write_output() will be given.
  virtual void pin(std::span<uint8_t> /*bytes*/) {}
  /// Fills part of the PackedRows that judge() reads, which take `total` bytes.
  virtual Error write_output(int64_t total, int64_t offset, std::span<const uint8_t> bytes) = 0;
  virtual Error read_output(int64_t offset, std::span<uint8_t> bytes) = 0;
  virtual std::span<const uint8_t> output_on_device() const = 0;
  virtual Error judge(int64_t slot, const Method& method, bool with_lse, ErrorTally* tally) = 0;
};

}  // namespace attndiff

/// What liboracle.so exports.
extern "C" ATTNDIFF_EXPORT attndiff::OracleModule* attndiff_oracle_module();
