#pragma once

#include <optional>
#include <vector>

#include "cases/layouts/memory_layout.hpp"
#include "harness/worker/bench.hpp"
#include "harness/worker/row_hashes.hpp"

namespace attndiff {

/// One output of a call, such as `out` with its `lse`, in the bench's arena. It reads the real rows
/// where the last run left them, and never the padding rows.
class CallOutput {
 public:
  CallOutput(Call& call, Bench& bench, const Problem& problem, const TensorLayout& layout,
             const TokenMap& queries, bool with_lse);
  /// One that is in no call yet, and expects nothing. A row of its problem's `out` is one of its.
  CallOutput(Bench& bench, Output output, const TensorLayout& layout);

  void add_to(Call& call) const;
  Call::Place place() const;

  /// From now on it holds the rows of this problem, which must outlive their reading.
  void expect(const Problem& problem, const TokenMap& queries);

  /// Gives the reply its scan and the rows asked for, and says if a gap between rows was written.
  /// Tiles that are asked for go to the GPU oracle at once.
  RowHashes report(const RunRequest& request, const Method& method, RunReply& reply) const;
  RowHashes hashes() const;

  /// The parts of report(), for a call that has several outputs.
  RowHashes scan(OutputScan& found) const { return scan(job(), found); }
  void append_rows(std::span<const RowId> rows, std::vector<float>& values) const;
  /// Sends every row to the GPU oracle, in the order of its tiles, as part of a larger whole.
  void send_all(const RunRequest& request, int64_t offset, int64_t total_bytes) const;
  /// Empty unless a gap between rows was written.
  std::string gap_damage() const;

 private:
  ScanJob job() const;
  RowHashes scan(const ScanJob& job, OutputScan& found) const;
  PackJob out_rows(std::span<const RowTile> tiles, int64_t group) const;
  PackJob lse_rows(std::span<const RowTile> tiles, int64_t group) const;
  std::vector<uint8_t> download(const PackJob& job) const;
  void send_tiles(const RunRequest& request) const;

  const Bench& bench_;
  Output output_;
  const Problem* problem_ = nullptr;
  TensorLayout layout_;
  std::vector<NumberedRun> runs_;
  size_t out_buffer_;
  std::optional<size_t> lse_buffer_;
};

}  // namespace attndiff
