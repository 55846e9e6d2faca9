#pragma once

#include <vector>

#include "cases/case.hpp"

namespace attndiff {

/// Part `index`, from 1, of `count` parts of about equal cost, in the order given. It is the same
/// on every machine, and may be empty. Cases whose bits a sweep compares are never parted.
std::vector<Case> shard_part(const std::vector<Case>& cases, int64_t index, int64_t count);

}  // namespace attndiff
