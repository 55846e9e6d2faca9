// Faults that hand the wrapped plug-in an edited copy of an input.
#pragma once

#include <cmath>

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct CopyBytes {
  __device__ void operator()(int64_t /*row*/, int64_t byte) const { to[byte] = from[byte]; }

  const uint8_t* from;
  uint8_t* to;
};

/// Points the tensor at `copy`, which gets its bytes.
inline void move_to(Strike& strike, attndiff_tensor& tensor, void* copy) {
  strike.launch(1, extent_bytes(tensor),
                CopyBytes{static_cast<const uint8_t*>(tensor.data), static_cast<uint8_t*>(copy)});
  tensor.data = copy;
}

/// A tensor of one dimension, as one column, or of two.
template <typename T>
Table<T> table_of(const attndiff_tensor& tensor) {
  return {static_cast<const T*>(tensor.data), tensor.strides[0],
          tensor.rank == 2 ? tensor.strides[1] : 0};
}

struct EditIndices {
  __device__ void operator()(int64_t row, int64_t column) const {
    to[row * new_columns + column] = static_cast<int32_t>(entry(row, column));
  }

  __device__ int64_t entry(int64_t row, int64_t column) const {
    switch (flaw.fault) {
      case Fault::page_misaddressed:
        return from.at(row, column == flaw.value % columns ? (column + 1) % columns : column);
      case Fault::narrow_page_id:
        return from.at(row, column) & ((int64_t{1} << flaw.value) - 1);
      case Fault::stale_page_index:
        return from.at(row, column - column % flaw.value);
      case Fault::past_capacity_accepted:
        // The last row runs on into the first, so that every page named is in the pool.
        return from.at((row + column / columns) % rows, column % columns);
      case Fault::lengths_modulo:
        return from.at(row % flaw.value, column);
      case Fault::padding_read_as_key:
        return from.at(row, column) < 0 ? 0 : from.at(row, column);
      default:
        return flaw.value;
    }
  }

  Flaw flaw;
  Table<int32_t> from;
  int64_t rows, columns;
  int32_t* to;
  int64_t new_columns;
};

inline void edit_indices(Strike& strike, const char* name, Flaw flaw, int64_t more_columns = 0) {
  attndiff_tensor* tensor = strike.call.tensor(name);
  if (tensor == nullptr) return;
  const int64_t rows = tensor->shape[0];
  const int64_t columns = tensor->rank == 2 ? tensor->shape[1] : 1;
  const int64_t new_columns = columns + more_columns;
  auto* copy = strike.scratch<int32_t>(rows * new_columns);
  strike.launch(rows, new_columns,
                EditIndices{flaw, table_of<int32_t>(*tensor), rows, columns, copy, new_columns});
  tensor->data = copy;
  if (tensor->rank == 2) tensor->shape[1] = new_columns;
  assume_contiguous(*tensor);
}

/// With nothing to read, it stores `shift`.
struct ScaleAndShift {
  __device__ void operator()(int64_t row, int64_t /*column*/) const {
    to[row] = from.data != nullptr ? from.at(row) * factor + shift : shift;
  }

  Table<float> from;
  float* to;
  float factor, shift;
};

inline void edit_sinks(Strike& strike, double factor, double shift) {
  attndiff_tensor* sinks = strike.call.tensor("sinks");
  if (sinks == nullptr) return;
  auto* copy = strike.scratch<float>(sinks->shape[0]);
  strike.launch(sinks->shape[0], 1,
                ScaleAndShift{table_of<float>(*sinks), copy, static_cast<float>(factor),
                              static_cast<float>(shift)});
  sinks->data = copy;
  sinks->strides[0] = 1;
}

inline void drop_scale(Strike& strike, const char* name) {
  attndiff_tensor* scales = strike.call.tensor(name);
  if (scales == nullptr) return;
  auto* one = strike.scratch<float>(1);
  strike.launch(1, 1, ScaleAndShift{{}, one, 0, 1});
  scales->data = one;
  std::fill_n(scales->shape, scales->rank, 1);
  std::fill_n(scales->strides, scales->rank, 0);
}

/// The copy is made by a plan's first call. That warms up for a capture, and so is not in the
/// graph.
inline void keep_from_first_call(Strike& strike, attndiff_tensor* tensor) {
  if (tensor == nullptr) return;
  Plan& plan = strike.plan;
  if (strike.phase == Phase::prepare)
    plan.kept = allocate_on_device(static_cast<size_t>(extent_bytes(*tensor)));
  if (!strike.is_live()) return;
  if (!plan.is_kept_filled) move_to(strike, *tensor, plan.kept.get());
  plan.is_kept_filled = true;
  tensor->data = plan.kept.get();
}

inline void keep_lengths(Strike& strike) {
  attndiff_tensor* lengths = strike.call.tensor("kv_lens");
  keep_from_first_call(strike, lengths != nullptr ? lengths : strike.call.tensor("cu_seqlens_kv"));
}

inline void edit_lengths(Strike& strike, Flaw flaw) {
  // After left padding, more keys would reach past the tensor.
  if (strike.call.tensor("kv_starts") == nullptr) edit_indices(strike, "kv_lens", flaw);
}

/// Unless the call has that option.
inline void ignore_lengths(Strike& strike, const char* option) {
  if (strike.call.integer(option) == 0)
    edit_lengths(strike, {strike.flaw.fault, strike.call.integer("max_kv_len")});
}

inline void stretch_page_table(Strike& strike) {
  const attndiff_tensor* table = strike.call.tensor("page_table");
  if (table == nullptr) return;
  const int64_t pages =
      ceil_div(strike.call.integer("total_len"), strike.call.tensor("k")->shape[2]);
  if (pages > table->shape[1])
    edit_indices(strike, "page_table", strike.flaw, pages - table->shape[1]);
}

/// Does nothing for a fault of another sort.
inline void edit_inputs(Strike& strike) {
  EditedCall& call = strike.call;
  switch (strike.flaw.fault) {
    case Fault::page_misaddressed:
    case Fault::narrow_page_id:
    case Fault::stale_page_index:
      return edit_indices(strike, "page_table", strike.flaw);
    case Fault::past_capacity_accepted:
      return stretch_page_table(strike);
    case Fault::lengths_need_window:
      return ignore_lengths(strike, "window");
    case Fault::lengths_need_causal:
      return ignore_lengths(strike, "causal");
    case Fault::lengths_modulo:
      return edit_lengths(strike, strike.flaw);
    case Fault::stale_lengths:
      return keep_lengths(strike);
    case Fault::padding_read_as_key:
      edit_indices(strike, "indices", strike.flaw);
      return edit_indices(strike, "window_indices", strike.flaw);
    case Fault::sink_counted_twice:
      return edit_sinks(strike, 1, std::log(static_cast<double>(strike.flaw.value)));
    case Fault::sink_scaled:
      return edit_sinks(strike, call.real("scale"), 0);
    case Fault::descale_dropped:
      drop_scale(strike, "k_scale");
      return drop_scale(strike, "v_scale");
    case Fault::graph_stale_lengths:
      if (call.integer("graph") != 0) keep_lengths(strike);
      return;
    case Fault::graph_stale_pointer:
      if (call.integer("graph") != 0) keep_from_first_call(strike, call.tensor("q"));
      return;
    default:
      return;
  }
}

}  // namespace attndiff::faults
