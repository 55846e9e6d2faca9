#pragma once

#include "kernels/faults/faulty_kernel/address_limit.hpp"

namespace attndiff::faults {

struct LostAddressCarry {
  static constexpr Fault kFault{
      .name = "lost-address-carry",
      .kind = "lost address carry",
      .summary = "offsets into V are added to the low 32 bits of its address only",
      .operators = "attention",
      .in_faulty_kernel = true,
      .parameter = kOffsetBits,
      .probe = high_in_pool(),
  };

  /// It leads to before the tensor, and so strikes only V, where it mostly lands in K.
  ATTNDIFF_HOST_DEVICE static void at(step::Address& address) {
    if (!address.is_v) return;
    const int64_t low_bits = address_range(address) - 1;
    const int64_t low = static_cast<int64_t>(reinterpret_cast<uintptr_t>(address.base)) & low_bits;
    address.value = address.base + (((low + address.offset()) & low_bits) - low);
  }
};

}  // namespace attndiff::faults
