#pragma once

#include "runtime/hip.hpp"

namespace attndiff {

/// Makes RDNA's compiler finish these values here. Left alone it puts the arithmetic off, and keeps
/// more operands than the registers hold.
template <typename... Reals>
__device__ __forceinline__ void settle([[maybe_unused]] Reals&... values) {
#if defined(__GFX11__) || defined(__GFX12__)
  ([](auto& value) { asm volatile("" : "+v"(value) : : "memory"); }(values), ...);
#endif
}

}  // namespace attndiff
