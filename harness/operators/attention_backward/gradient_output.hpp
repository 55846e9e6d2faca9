#pragma once

#include "cases/attention_backward/gradient_rows.hpp"
#include "harness/worker/tensors/call_output.hpp"

namespace attndiff {

/// What a run left in a gradient's padding, and in its elements that sum only hidden pairs. Each is
/// a message, or empty if there is nothing to say.
struct UnusedElements {
  std::string not_zero;
  std::string untouched;
};

/// One gradient of a backward call, in the bench's arena. An implementation may leave hidden
/// elements untouched, so those are zeroed before the rows are read.
class GradientOutput {
 public:
  GradientOutput(Call& call, Bench& bench, const Problem& problem, Output output,
                 const TensorLayout& layout);
  GradientOutput(const GradientOutput&) = delete;
  GradientOutput& operator=(const GradientOutput&) = delete;

  /// From now on it holds the rows of this problem, which must outlive their reading.
  void expect(const Problem& problem, const TokenMap& queries, const TokenMap& keys);

  const GradientRows& rows() const { return rows_; }
  const CallOutput& tensor() const { return tensor_; }

  /// Scans the last run's rows. Given `unused`, it looks at the padding too.
  RowHashes scan(OutputScan& found, UnusedElements* unused = nullptr) const;

 private:
  void settle(UnusedElements& unused) const;

  const Bench& bench_;
  const Problem* problem_;
  TensorLayout layout_;
  GradientRows rows_;
  Problem as_output_;
  TokenMap tokens_;
  CallOutput tensor_;
};

}  // namespace attndiff
