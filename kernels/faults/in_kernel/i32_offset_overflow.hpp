#pragma once

#include "kernels/faults/faulty_kernel/address_limit.hpp"

namespace attndiff::faults {

struct I32OffsetOverflow {
  static constexpr Fault kFault{
      .name = "i32-offset-overflow",
      .kind = "signed 32-bit overflow",
      .summary = "element offsets into V go negative at 2^31",
      .operators = "attention",
      .in_faulty_kernel = true,
      .parameter = kOffsetBits,
      .probe = high_in_pool(/*from_half=*/true),
  };

  /// It leads to before the tensor, and so strikes only V, where it mostly lands in K.
  ATTNDIFF_HOST_DEVICE static void at(step::Address& address) {
    if (!address.is_v) return;
    const int64_t half = address_range(address) / 2 * bytes_of(address.row.args.kv_format);
    address.value = address.base + ((address.offset() + half) % (2 * half) - half);
  }
};

}  // namespace attndiff::faults
