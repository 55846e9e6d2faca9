#pragma once

#include <string>

#include "harness/sweep/lanes.hpp"

namespace attndiff {

/// Reads --device. Several GPUs need a `spread`, and one goes there too if there is one. Throws
/// InputError.
void read_device(const std::string& text, Settings& settings, Spread* spread);

}  // namespace attndiff
