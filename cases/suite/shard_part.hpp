#pragma once

#include "cases/suite/case_list.hpp"

namespace attndiff {

/// Part `index`, from 1, of `count` parts of about equal cost, in the order given. It is the same
/// on every machine, and may be empty. Cases whose bits a sweep compares are never parted.
CaseList shard_part(const CaseList& cases, int64_t index, int64_t count);

}  // namespace attndiff
