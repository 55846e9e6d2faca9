#pragma once

#include "kernels/faults/faulty_kernel/address_limit.hpp"

namespace attndiff::faults {

struct PoolSizeWrap {
  static constexpr Fault kFault{
      .name = "pool-size-wrap",
      .kind = "pool size wrap",
      .summary = "the bytes of K and V are counted in 32 bits, and loads past that give zeros",
      .operators = "attention",
      .in_faulty_kernel = true,
      .parameter = kOffsetBits,
      .probe = high_in_pool(),
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Address& address) {
    if (address.offset() >= address.tensor_bytes % address_range(address)) address.value = nullptr;
  }
};

}  // namespace attndiff::faults
