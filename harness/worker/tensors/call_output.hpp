#pragma once

#include <optional>
#include <vector>

#include "cases/layouts/memory_layout.hpp"
#include "harness/worker/bench.hpp"
#include "harness/worker/row_hashes.hpp"

namespace attndiff {

/// A call's `out` and `lse`, in the bench's arena. It reads the real rows where the last run left
/// them, and never the padding rows.
class CallOutput {
 public:
  CallOutput(Call& call, Bench& bench, const Problem& problem, const TensorLayout& layout,
             const TokenMap& queries, bool with_lse);

  /// From now on it holds the rows of this problem, which must outlive their reading.
  void expect(const Problem& problem, const TokenMap& queries);

  /// Gives the reply its scan and the rows asked for, and says if a gap between rows was written.
  /// Tiles that are asked for go to the GPU oracle at once.
  RowHashes report(const RunRequest& request, const Method& method, RunReply& reply) const;
  RowHashes hashes() const;

 private:
  ScanJob job() const;
  OutputScan scan(const ScanJob& job, RowHashes& hashes) const;
  PackJob out_rows(std::span<const RowTile> tiles, int64_t group) const;
  PackJob lse_rows(std::span<const RowTile> tiles, int64_t group) const;
  std::vector<uint8_t> download(const PackJob& job) const;
  void append_rows(std::span<const RowId> rows, std::vector<float>& values) const;
  void send_tiles(const RunRequest& request) const;
  bool gaps_intact() const;

  const Bench& bench_;
  const Problem* problem_ = nullptr;
  TensorLayout layout_;
  std::vector<NumberedRun> runs_;
  size_t out_buffer_;
  std::optional<size_t> lse_buffer_;
};

}  // namespace attndiff
