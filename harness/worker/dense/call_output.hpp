#pragma once

#include <optional>
#include <vector>

#include "cases/memory_layout.hpp"
#include "harness/worker/call.hpp"
#include "harness/worker/dense/row_hashes.hpp"
#include "harness/worker/messages.hpp"

namespace attndiff {

/// A call's `out` and `lse`. It reads the real rows as the last run left them, and never the
/// padding rows.
class CallOutput {
 public:
  CallOutput(Call& call, Arena& arena, const Problem& problem, const TensorLayout& layout,
             const TokenMap& queries, bool with_lse);

  /// Gives the reply its scan and the rows asked for, and says if a gap between rows was written.
  RowHashes report(const RunRequest& request, const Method& method, RunReply& reply);
  RowHashes hashes();

 private:
  void fetch();
  /// The hash is a sum over rows keyed by logical position, so it is the same in every layout.
  /// With a method, it also screens every row against the closed form.
  OutputScan scan(const Method* screen_as, RowHashes& hashes) const;
  template <typename T>
  void scan_run(const TokenRun& run, int64_t head, const Method* screen_as, OutputScan& scan,
                RowHashes& hashes) const;
  void append_row(const RowId& row, std::vector<float>& values) const;
  float lse_at(int64_t outer, int64_t head, int64_t slot) const;
  bool gaps_intact() const;

  const Arena& arena_;
  const Problem& problem_;
  TensorLayout layout_;
  std::vector<TokenRun> runs_;  // of real tokens, in logical order
  size_t out_buffer_;
  std::optional<size_t> lse_buffer_;
  std::vector<uint8_t> out_copy_;
  std::vector<uint8_t> lse_copy_;
  const uint8_t* out_ = nullptr;
  const float* lse_ = nullptr;
};

}  // namespace attndiff
