#pragma once

#include <cstdint>

namespace attndiff {

/// NaN in fp16, in bf16 and, doubled, in fp32. No arithmetic makes this payload, so it tells an
/// element that was never written from one that was computed as NaN.
inline constexpr uint16_t kPoison = 0x7FA5;
/// Another, so that a NaN which came from the workspace tells where it came from.
inline constexpr uint16_t kWorkspacePoison = 0x7FB6;

}  // namespace attndiff
