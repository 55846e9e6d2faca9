// What the driver says to the GPU oracle's worker. Each gets one OracleReply.
#pragma once

#include <string>
#include <vector>

#include "oracles/error_tally.hpp"

namespace attndiff {

struct OracleLoad {
  bool on_gpu = false;
};

struct OracleForget {};

/// Part of an output's PackedRows, on its way from an implementation's worker to the oracle's.
struct OutputPiece {
  int64_t total_bytes = 0;
  int64_t offset = 0;
  std::vector<uint8_t> bytes;
  /// Unless 0, the bytes lie in the oracle's window, and their sender waits for PieceTaken.
  int64_t bytes_in_window = 0;
};

struct PieceTaken {};

/// The worker keeps the truth of all calls of the last problem that it was asked about.
struct OracleRequest {
  std::string case_text;
  int64_t problem_index = 0;
  int64_t tiled_rows = 0;
  std::vector<RowId> rows;  // those whose truth to send back
  /// Whether to judge the output that arrived last.
  bool judges = false;
  std::vector<std::string> rounding{};
  int64_t splits = 1;
  /// If not 0, the screen takes the tiles, and fp64 about so many of the rows that it leaves.
  int64_t rows_after_screen = 0;
};

struct OracleReply {
  std::string problem;  // what went wrong; empty if nothing did
  bool out_of_memory = false;
  bool has_matrix_instructions = false;
  bool screens_on_matrices = false;
  std::string window;  // the name of its SharedWindow, in answer to OracleLoad
  ErrorTally errors;
  /// The output's worst rows, each ending with its log-sum-exp if the case has that.
  std::vector<float> worst_output;
  std::vector<float> worst_lse_output;
  /// The RowStats and then the true channels of each row asked for.
  std::vector<uint8_t> truth;
  /// The same rows as the screen has them. `truth` is then empty unless fp64 judged some row.
  std::vector<uint8_t> screened;
};

}  // namespace attndiff
