#pragma once

#include "harness/operators/reference.hpp"

namespace attndiff {

References sparse_references(const Case& c, RowWish rows);

}  // namespace attndiff
