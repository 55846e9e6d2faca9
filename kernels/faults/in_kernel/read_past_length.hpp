#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct ReadPastLength {
  static constexpr Fault kFault{
      .name = "read-past-length",
      .kind = "read past the length",
      .summary = "V is read to the end of the last tile, with weights of 0",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = {.axes = "layout=right-padded", .extra_keys = 1},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::ValueRead& read) {
    const Tokens& keys = read.row.keys;
    if (read.key >= keys.length) read.is_read = keys.first_slot + read.key < read.key_slots;
  }
};

}  // namespace attndiff::faults
