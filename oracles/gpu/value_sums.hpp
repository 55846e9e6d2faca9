// The budget needs the plain sums of v and of |v|^2 over each row's keys. Where those keys are a
// range, that is a difference of two running sums.
//
// A first pass runs through each chunk of keys. A second runs through the chunks' last keys, and
// makes those the sums from the head's first key on.
#pragma once

#include "oracles/gpu/batch.hpp"
#include "runtime/for_each_index.hpp"

namespace attndiff {

inline constexpr int64_t kKeysInChunk = 512;

/// Column v_head_dim is |v|^2. Keys count from the head's first.
template <typename AnyBatch>
__device__ double& running_value(const AnyBatch& batch, const HeadKeys& head, int64_t key,
                                 int64_t column) {
  return batch.running_values[(head.keys_before + key) * (batch.problem.v_head_dim + 1) + column];
}

/// One index for each head, chunk and column.
template <typename AnyBatch>
struct SumWithinChunks {
  AnyBatch batch;
  int64_t chunks;

  __device__ void operator()(int64_t index) const {
    const int64_t columns = batch.problem.v_head_dim + 1;
    const HeadKeys head = batch.heads[index / columns / chunks];
    const auto column = static_cast<int>(index % columns);
    const int64_t first = index / columns % chunks * kKeysInChunk;
    const int64_t end = std::min(first + kKeysInChunk, head.keys.count());
    double sum = 0;
    for (int64_t key = first; key < end; key += kKeysInStep) {
      double terms[kKeysInStep];
      batch.read_column(head, key, column, terms);
      ATTNDIFF_UNROLL
      for (int j = 0; j < kKeysInStep; ++j)
        running_value(batch, head, key + j, column) = sum += terms[j];
    }
  }
};

/// One index for each head and column.
template <typename AnyBatch>
struct SumAcrossChunks {
  AnyBatch batch;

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

/// Fills the batch's `running_values`. No head has more than `longest` keys.
template <typename AnyBatch>
void sum_values(const AnyBatch& batch, int64_t longest) {
  const int64_t columns = std::ssize(batch.heads) * (batch.problem.v_head_dim + 1);
  const int64_t chunks = (longest + kKeysInChunk - 1) / kKeysInChunk;
  for_each_index(chunks * columns, SumWithinChunks<AnyBatch>{batch, chunks});
  for_each_index(columns, SumAcrossChunks<AnyBatch>{batch});
}

template <typename AnyBatch>
__device__ double sum_before(const AnyBatch& batch, const HeadKeys& head, int64_t key,
                             int64_t column) {
  const int64_t count = key - head.keys.first;
  const int64_t in_whole_chunks = count / kKeysInChunk * kKeysInChunk;
  return (in_whole_chunks > 0 ? running_value(batch, head, in_whole_chunks - 1, column) : 0) +
         (count > in_whole_chunks ? running_value(batch, head, count - 1, column) : 0);
}

template <typename AnyBatch>
__device__ double sum_over_keys(const AnyBatch& batch, const HeadKeys& head, KeyRange keys,
                                int64_t column) {
  return sum_before(batch, head, keys.end, column) - sum_before(batch, head, keys.first, column);
}

}  // namespace attndiff
