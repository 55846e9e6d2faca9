#pragma once

#include "kernels/faults/faulty_kernel/address_limit.hpp"

namespace attndiff::faults {

struct U32OffsetWrap {
  static constexpr Fault kFault{
      .name = "u32-offset-wrap",
      .kind = "unsigned 32-bit wrap",
      .summary = "element offsets into K and V are taken modulo 2^32",
      .operators = "attention",
      .in_faulty_kernel = true,
      .parameter = kOffsetBits,
      .probe = high_in_pool(),
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Address& address) {
    const int64_t range = address_range(address) * bytes_of(address.row.args.kv_format);
    address.value = address.base + address.offset() % range;
  }
};

}  // namespace attndiff::faults
