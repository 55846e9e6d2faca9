#pragma once

#include "harness/operators/reference.hpp"

namespace attndiff {

References write_references(const Case& c, RowWish rows);

}  // namespace attndiff
