// For the faults whose offsets have too few bits.
#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

inline constexpr Parameter kOffsetBits{"bits", "in place of 32", 32, {12, 40}};

ATTNDIFF_HOST_DEVICE inline int64_t address_range(const step::Address& address) {
  return int64_t{1} << address.row.parameter;
}

/// A small case, placed in its pool from the end of that range, or from half of it. A page has 512
/// bytes.
constexpr ProbeCase high_in_pool(bool from_half = false) {
  return {.axes = from_half ? "kv_dtype=int8 layout=paged first_page=4M"
                            : "kv_dtype=int8 layout=paged first_page=8M",
          .options = "bits=32",
          .small_axes = from_half ? "first_page=4k" : "first_page=8k",
          .small_options = "bits=22",
          .takes_gigabytes = true,
          .needs_large_case = true};
}

}  // namespace attndiff::faults
