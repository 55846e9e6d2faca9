#pragma once

#include <optional>

#include "harness/judge/lineup/implementation.hpp"

namespace attndiff {

/// The quickest of that many reruns, as a result records it. Nothing if the case now gives no
/// output, which confirms nothing.
std::optional<Timing> time_again(const Case& c, Implementation& implementation, int64_t reruns = 2);

}  // namespace attndiff
