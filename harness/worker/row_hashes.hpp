#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "oracles/error_tally.hpp"

namespace attndiff {

/// It treats all heads of a query alike.
using RowFilter = std::function<bool(const RowId&)>;

/// A hash of each real row of an output, with its log-sum-exp, and then of any further outputs.
class RowHashes {
 public:
  RowHashes(std::span<const SequenceLengths> sequences, int64_t heads, Output output = Output::out)
      : heads_(heads), output_(output) {
    for (const SequenceLengths& lengths : sequences)
      queries_before_.push_back(queries_before_.back() + lengths.q);
    hashes_.resize(queries_before_.back() * heads);
  }

  /// By sequence, then query, then head.
  uint64_t* data() { return hashes_.data(); }

  void append(RowHashes output) { further_.push_back(std::move(output)); }

  /// Those of these rows, or of the ones that the filter keeps, that `other` holds with other bits.
  RowSpan changed_in(const RowHashes& other, const RowFilter& filter = {}) const {
    RowSpan changed;
    for (size_t i = 0; i < further_.size(); ++i)
      changed.merge(further_[i].changed_in(other.further_[i], filter));
    if (hashes_ == other.hashes_) return changed;
    for (RowId row{.output = output_}; row.sequence + 1 < std::ssize(queries_before_);
         ++row.sequence) {
      const int64_t queries = queries_before_[row.sequence + 1] - queries_before_[row.sequence];
      for (row.query = 0; row.query < queries; ++row.query) {
        row.head = 0;
        const uint64_t* own = &hashes_[index(row)];
        const uint64_t* others = &other.hashes_[other.index(row)];
        if (std::equal(own, own + heads_, others) || (filter && !filter(row))) continue;
        for (; row.head < heads_; ++row.head) {
          if (own[row.head] != others[row.head]) changed.add(row);
        }
      }
    }
    return changed;
  }

 private:
  size_t index(const RowId& row) const {
    return (queries_before_[row.sequence] + row.query) * heads_ + row.head;
  }

  int64_t heads_;
  Output output_;
  std::vector<int64_t> queries_before_ = {0};
  std::vector<uint64_t> hashes_;
  std::vector<RowHashes> further_;
};

}  // namespace attndiff
