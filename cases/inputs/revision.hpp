#pragma once

#include <cstdint>

namespace attndiff {

/// Raised by each release that changes the bits of any case's inputs. Output hashes can be compared
/// only within one revision. A run that records none has the first.
inline constexpr int64_t kInputsRevision = 2;

}  // namespace attndiff
