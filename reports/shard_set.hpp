#pragma once

#include <string>
#include <vector>

#include "reports/stored_run.hpp"

namespace attndiff {

/// Every shard of one sweep, in order. Throws InputError unless each is there once, finished and
/// whole, and all ran the same cases, flags and implementations.
std::vector<StoredRun> load_shards(const std::vector<std::string>& folders);

/// run.json of the whole sweep, as yet unfinished.
RunRecord merged_record(const std::vector<StoredRun>& shards);

}  // namespace attndiff
