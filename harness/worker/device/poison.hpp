#pragma once

#include <cstdint>

namespace attndiff {

/// NaN in fp16, in bf16 and, doubled, in fp32. No arithmetic makes this payload, so it tells an
/// element that was never written from one that was computed as NaN.
inline constexpr uint16_t kPoison = 0x7FA5;
/// Another, so that a NaN which came from the workspace tells where it came from.
inline constexpr uint16_t kWorkspacePoison = 0x7FB6;
/// A third, for guard bands and for whatever an input's buffer does not use. A kernel that copies
/// it to the output has made a wrong read, and has not skipped a store.
inline constexpr uint16_t kUnusedPoison = 0x7F97;

}  // namespace attndiff
