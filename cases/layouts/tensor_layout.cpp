#include "cases/layouts/tensor_layout.hpp"

#include <algorithm>

namespace attndiff {

TensorLayout arrange(Format format, const std::array<int64_t, 4>& shape, Order order, int64_t start,
                     int64_t row_gap) {
  const auto [outer, heads, slots, channels] = shape;
  const int64_t row = elements_in_row(format, channels) + row_gap;
  const bool by_head = order == Order::bhsd;
  return {format,
          shape,
          {heads * slots * row, by_head ? slots * row : row, by_head ? row : heads * row, 1},
          start,
          start + outer * heads * slots * row};
}

void fuse(TensorLayout& q, TensorLayout& k, TensorLayout& v) {
  const auto width = [](const TensorLayout& tensor) { return tensor.shape[1] * tensor.shape[3]; };
  const int64_t slot_stride = width(q) + width(k) + width(v);
  const int64_t outer_stride = slot_stride * std::max(q.shape[2], k.shape[2]);
  const int64_t elements = q.start + q.shape[0] * outer_stride;
  int64_t start = q.start;
  for (TensorLayout* tensor : {&q, &k, &v}) {
    *tensor = {tensor->format,
               tensor->shape,
               {outer_stride, tensor->shape[3], slot_stride, 1},
               start,
               elements};
    start += width(*tensor);
  }
}

}  // namespace attndiff
