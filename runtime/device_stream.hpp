#pragma once

#include <memory>
#include <type_traits>

#include "runtime/hip_error.hpp"

namespace attndiff {

using DeviceStream = std::shared_ptr<std::remove_pointer_t<hipStream_t>>;

/// Its work runs beside that of other such streams, and in order with that of the default stream.
inline DeviceStream make_stream() {
#ifdef ATTNDIFF_HIP_ON_HOST
  return nullptr;
#else
  hipStream_t stream = nullptr;
  check_hip(hipStreamCreate(&stream), "creating a stream");
  return {stream, [](hipStream_t made) { static_cast<void>(hipStreamDestroy(made)); }};
#endif
}

}  // namespace attndiff
