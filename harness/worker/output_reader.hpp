#pragma once

#include <cstddef>
#include <vector>

#include "cases/memory_layout.hpp"
#include "harness/worker/messages.hpp"

namespace attndiff {

/// Reads the real rows of an output in host memory. Padding rows are never looked at.
class OutputReader {
 public:
  OutputReader(const Problem& problem, const TensorLayout& layout);

  /// The hash is a sum over rows keyed by logical position, so it is the same in every layout.
  /// With a method, it also screens every row against the telescope's closed form.
  OutputScan scan(const std::byte* output, const Method* screen_as) const;

  void append_row(const std::byte* output, const RowId& row, std::vector<float>& values) const;

 private:
  template <typename T>
  void scan_run(const T* output, const TokenRun& run, int64_t head, const Method* screen_as,
                OutputScan& scan) const;

  const Problem& problem_;
  const TensorLayout& layout_;
  std::vector<TokenRun> runs_;  // of real tokens, in logical order
};

}  // namespace attndiff
