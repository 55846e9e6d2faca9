#pragma once

#include <span>

#include "cases/problem.hpp"

namespace attndiff {

/// The logical values of a merge: all that its oracle may see.
class MergeProblem {
 public:
  /// With `other_contents`, what the same prepared call is given between reruns.
  MergeProblem(const Case& c, bool other_contents);

  int64_t parts() const { return parts_; }

  /// The sequences, heads, channels and dtype of the output. It has no keys.
  const Problem& output() const { return output_; }

  /// Minus infinity for an empty part.
  float lse(const RowId& row, int64_t part) const;

  /// A part's output, rounded to the dtype. An empty part's is filler like any other's.
  void read_output(const RowId& row, int64_t part, std::span<float> values) const;

 private:
  bool is_empty(const RowId& row, int64_t part) const;

  int64_t parts_;
  EmptyParts empty_parts_;
  Generator generator_;
  uint64_t seed_;
  Problem output_;
};

}  // namespace attndiff
