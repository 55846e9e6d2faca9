// Turns conditions on axes into tests of what a call shows, since a kernel never sees the case.
#pragma once

#include <string>

#include "kernels/faults/trigger.hpp"

namespace attndiff {

/// Reads such items as `kv_len>=4k`, `kv_len=4k..8k`, `kv_len%64=1..15`, `layout!=paged`,
/// `window=none` and `chance=0.1`, with commas between them. Throws InputError, or
/// std::invalid_argument for a bad number.
faults::Trigger read_trigger(const std::string& text);

}  // namespace attndiff
