#pragma once

#include <functional>

#include "cases/axis.hpp"

namespace attndiff::explain {

/// Whether a case shows the failure. It is asked about impossible cases too, and more than once.
using FailsLikewise = std::function<bool(const Case&)>;

/// A case that still fails, in which no size can be lowered by one and no option dropped. The
/// operator stays, though a chain may become one stage. So do the dtype, inputs and seed, which
/// decide how sharply a fault shows.
Case shrink(Case failing, const FailsLikewise& fails);

/// Whether less of this axis makes a smaller case.
bool is_size_axis(const Axis& axis);

}  // namespace attndiff::explain
