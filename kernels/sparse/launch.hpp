// What the three stages share outside their kernels.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "attndiff/plugin.h"
#include "kernels/builtin/read_call.hpp"
#include "runtime/target.hpp"

namespace attndiff::sparse {

inline constexpr int kLanes = 128;
inline constexpr int64_t kAnySize = -1;

struct StagePlan {
  int64_t splits = 1;
  uint64_t workspace_bytes = 0;
  /// Roughly, on two cores, with every query counted as the longest.
  double host_seconds = 0;
};

/// Kernels step through their tasks by the size of the grid, which HIP limits.
inline uint32_t grid_for(int64_t tasks) {
  return static_cast<uint32_t>(std::clamp<int64_t>(tasks, 1, 1 << 20));
}

/// The call's `splits`, or else enough to fill the device while each has `least_work` to do.
inline int64_t split_count(const attndiff_call& call, int64_t tasks, int64_t work,
                           int64_t least_work) {
  constexpr int64_t kMostSplits = 1024;
  constexpr int64_t kBlocksPerComputeUnit = 4;
  const int64_t to_fill =
      kBlocksPerComputeUnit * compute_unit_count() / std::max<int64_t>(tasks, 1);
  const int64_t splits = attndiff_integer(
      &call, "splits", std::clamp<int64_t>(std::min(to_fill, work / least_work), 1, kMostSplits));
  refuse_unless(splits >= 1 && splits <= kMostSplits, "splits must be from 1 to 1024");
  return splits;
}

/// A tensor of that format and shape. All dimensions but the first must be contiguous.
inline const attndiff_tensor& tensor_of(const attndiff_call& call, const char* name, int32_t format,
                                        std::initializer_list<int64_t> shape) {
  const attndiff_tensor* tensor = attndiff_find_tensor(&call, name);
  const auto fits = [](int64_t wanted, int64_t size) {
    return wanted == kAnySize || size == wanted;
  };
  refuse_unless(tensor != nullptr && tensor->format == format &&
                    tensor->rank == std::ssize(shape) &&
                    std::equal(shape.begin(), shape.end(), tensor->shape, fits),
                name + std::string(" is missing, or has the wrong format or shape"));
  int64_t elements = 1;
  for (int64_t i = tensor->rank - 1; i > 0; elements *= tensor->shape[i--]) {
    if (tensor->strides[i] != elements) {
      throw StatusError(ATTNDIFF_UNSUPPORTED, name + std::string(" must have contiguous rows"));
    }
  }
  return *tensor;
}

/// A tensor, by its first dimension.
template <typename T>
struct Rows {
  Rows() = default;
  explicit Rows(const attndiff_tensor& tensor)
      : data(static_cast<T*>(tensor.data)), stride(tensor.strides[0]) {}

  __device__ T* operator[](int64_t row) const { return data + row * stride; }

  T* data = nullptr;
  int64_t stride = 0;
};

inline Format fp8_format(const attndiff_call& call, const char* fnuz_flag) {
  return attndiff_integer(&call, fnuz_flag, 0) != 0 ? Format::e4m3_fnuz : Format::e4m3;
}

}  // namespace attndiff::sparse
