#include "cases/layouts/tensor_layout.hpp"

#include <algorithm>

namespace attndiff {

TensorLayout arrange(Format format, const std::array<int64_t, 4>& shape, Order order, int64_t start,
                     const Gaps& gaps) {
  using Dimensions = std::array<size_t, 3>;
  const Dimensions quickest_first = order == Order::bhsd   ? Dimensions{2, 1, 0}
                                    : order == Order::bshd ? Dimensions{1, 2, 0}
                                                           : Dimensions{1, 0, 2};
  TensorLayout layout{format, shape, {0, 0, 0, 1}, start};
  int64_t extent = elements_in_row(format, shape[3]);
  for (size_t level = 0; level < gaps.size(); ++level) {
    const size_t dimension = quickest_first[level];
    layout.strides[dimension] = extent + gaps[level];
    extent = layout.strides[dimension] * shape[dimension];
  }
  layout.buffer_elements = start + extent;
  return layout;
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
