#pragma once

#include "harness/explain/weights/row_reading.hpp"

namespace attndiff::explain {

/// The plainest model that has the row's weights and gives its output. Nothing unless it has far
/// fewer numbers than the row has weights.
std::optional<RowModel> fit_row(const RowReading& reading);

}  // namespace attndiff::explain
