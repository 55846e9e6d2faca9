#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

/// An int32 tensor of one dimension, as one column, or of two.
struct Indices : Table<int32_t> {
  int64_t rows, columns;
};

template <typename Entry>
struct EditIndices {
  __device__ void operator()(int64_t row, int64_t column) const {
    to[row * columns + column] = static_cast<int32_t>(entry(from, row, column));
  }

  Entry entry;
  Indices from;
  int32_t* to;
  int64_t columns;
};

/// Replaces the tensor, if the call has it, with one of `entry(from, row, column)`.
template <typename Entry>
void edit_indices(Strike& strike, const char* name, Entry entry, int64_t more_columns = 0) {
  attndiff_tensor* tensor = strike.call.tensor(name);
  if (tensor == nullptr) return;
  const Indices from{table_of<int32_t>(*tensor), tensor->shape[0],
                     tensor->rank == 2 ? tensor->shape[1] : 1};
  const int64_t columns = from.columns + more_columns;
  auto* copy = strike.scratch<int32_t>(from.rows * columns);
  strike.launch(from.rows, columns, EditIndices<Entry>{entry, from, copy, columns});
  tensor->data = copy;
  if (tensor->rank == 2) tensor->shape[1] = columns;
  assume_contiguous(*tensor);
}

}  // namespace attndiff::faults
