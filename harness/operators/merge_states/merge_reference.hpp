#pragma once

#include "harness/operators/reference.hpp"

namespace attndiff {

References merge_references(const Case& c, RowWish rows);

}  // namespace attndiff
