// The budget needs the plain sums of v and of |v|^2 over each row's keys. Where those keys are a
// range, that is a difference of two running sums.
//
// A first pass runs through each chunk of keys. A second runs through the chunks' last keys, and
// makes those the sums from the head's first key on.
#pragma once

#include "oracles/gpu/batch.hpp"

namespace attndiff {

inline constexpr int64_t kKeysInChunk = 512;

/// Column v_head_dim is |v|^2. Keys count from the head's first.
__device__ inline double& running_value(const Batch& batch, const HeadKeys& head, int64_t key,
                                        int64_t column) {
  return batch.running_values[(head.keys_before + key) * (batch.problem.v_head_dim + 1) + column];
}

/// One index for each head, chunk and column.
struct SumWithinChunks {
  Batch batch;
  int64_t chunks;

  __device__ void operator()(int64_t index) const {
    const int64_t columns = batch.problem.v_head_dim + 1;
    const HeadKeys head = batch.heads[index / columns / chunks];
    const auto column = static_cast<int>(index % columns);
    const int64_t first = index / columns % chunks * kKeysInChunk;
    const int64_t end = std::min(first + kKeysInChunk, head.keys.count());
    double sum = 0;
    for (int64_t key = first; key < end; key += kKeysInStep) {
      Slab* step = batch.step_of(head, head.keys.first + key);
      double terms[kKeysInStep];
      ATTNDIFF_UNROLL
      for (int j = 0; j < kKeysInStep; ++j)
        terms[j] = column + 1 < columns ? batch.value_channel(step, j, column)
                                        : batch.norms(step, j).at[1];
      ATTNDIFF_UNROLL
      for (int j = 0; j < kKeysInStep; ++j)
        running_value(batch, head, key + j, column) = sum += terms[j];
    }
  }
};

/// One index for each head and column.
struct SumAcrossChunks {
  Batch batch;

  __device__ void operator()(int64_t index) const {
    const int64_t columns = batch.problem.v_head_dim + 1;
    const HeadKeys head = batch.heads[index / columns];
    double sum = 0;
    for (int64_t key = kKeysInChunk - 1; key < head.keys.count(); key += kKeysInChunk) {
      double& last = running_value(batch, head, key, index % columns);
      last = sum += last;
    }
  }
};

__device__ inline double sum_before(const Batch& batch, const HeadKeys& head, int64_t key,
                                    int64_t column) {
  const int64_t count = key - head.keys.first;
  const int64_t in_whole_chunks = count / kKeysInChunk * kKeysInChunk;
  return (in_whole_chunks > 0 ? running_value(batch, head, in_whole_chunks - 1, column) : 0) +
         (count > in_whole_chunks ? running_value(batch, head, count - 1, column) : 0);
}

__device__ inline double sum_over_keys(const Batch& batch, const HeadKeys& head, KeyRange keys,
                                       int64_t column) {
  return sum_before(batch, head, keys.end, column) - sum_before(batch, head, keys.first, column);
}

}  // namespace attndiff
