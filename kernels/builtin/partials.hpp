// The workspace of `splitkv`: what each split found for each row, not normalised.
#pragma once

#include "kernels/builtin/output_row.hpp"

namespace attndiff {

/// A record is one Float4 that holds the RowWeights, and then the sums. Only the weights are
/// written for a row that saw no key in the split.
class PartialRow {
 public:
  /// `weights` are what `store` will write.
  __device__ PartialRow(Float4* record, int quads, RowWeights weights)
      : record_(record), quads_(quads), weights_(weights) {}

  __device__ RowWeights weights() const { return {record_[0][0], record_[0][1]}; }
  __device__ Float4 sum(int quad) const { return record_[1 + quad]; }

  /// The lane that owns the first channels also stores the weights.
  __device__ void store(int quad, Float4 sum) const {
    if (quad == 0) record_[0] = Float4{weights_.base, weights_.total, 0, 0};
    if (quad < quads_ && weights_.total != 0) record_[1 + quad] = sum;
  }

 private:
  Float4* record_;
  int quads_;
  RowWeights weights_;
};

/// Also the epilogue that fills it.
struct Partials {
  int64_t bytes_per_block() const { return int64_t{rows} * (1 + quads) * int64_t{sizeof(Float4)}; }

  __device__ PartialRow at(int64_t block, int row, RowWeights weights = {}) const {
    return {records + (block * rows + row) * (1 + quads), quads, weights};
  }

  template <typename T>
  __device__ PartialRow open(const AttentionArgs& /*args*/, const QueryTile& /*tile*/, int block,
                             int row, RowWeights weights) const {
    return at(block, row, weights);
  }

  Float4* records;
  int rows;   // for each block
  int quads;  // groups of four channels in a row
};

}  // namespace attndiff
