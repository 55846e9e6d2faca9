#pragma once

#include <array>
#include <type_traits>

#include "kernels/faults/fault.hpp"
#include "numeric/host_device.hpp"

namespace attndiff::faults {

/// An `at` must be for host and device both, or hipcc would not see it from here.
template <typename Seeded, typename Step>
concept Alters = requires(Step& step) {
  Seeded::at(step);
};

/// A fault is known by its index in the list.
template <typename... Seeded>
struct FaultList {
  static constexpr std::array<Fault, sizeof...(Seeded)> kFaults = {Seeded::kFault...};

  /// The step as that fault leaves it. One kernel serves every fault, since one for each would take
  /// many times as long to compile.
  template <typename Step>
  ATTNDIFF_HOST_DEVICE static Step altered(int fault, Step step) {
    int index = 0;
    ((index++ == fault && Alters<Seeded, Step>
          ? std::conditional_t<Alters<Seeded, Step>, Seeded, Sound>::at(step)
          : void()),
     ...);
    return step;
  }

 private:
  struct Sound {
    template <typename Step>
    ATTNDIFF_HOST_DEVICE static void at(Step& /*step*/) {}
  };
};

}  // namespace attndiff::faults
