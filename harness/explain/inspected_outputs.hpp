#pragma once

#include "harness/explain/explanation.hpp"

namespace attndiff::explain {

/// For an operator whose reference reads its own wrong rows: adds where the errors sit, what those
/// rows hold, and any rounding that would excuse them. A flaky case gets that many attempts.
void inspect_outputs(Prober& prober, int64_t attempts, Explanation& explanation);

}  // namespace attndiff::explain
