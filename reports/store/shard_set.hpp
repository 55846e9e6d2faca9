#pragma once

#include <string>
#include <vector>

#include "reports/store/stored_run.hpp"

namespace attndiff {

/// Every shard of one sweep, in order and without its results. Throws InputError unless each is
/// there once and finished, and all ran the same cases, flags and implementations.
std::vector<StoredRun> load_shards(const std::vector<std::string>& folders);

/// Shows each of their results to `visit`, and returns them as they will lie in the merged file.
/// Throws InputError unless each shard holds the results that it set out to, and together they hold
/// the sweep's.
StoredResults read_shards(const std::vector<StoredRun>& shards,
                          const std::function<void(const Result&)>& visit);

/// run.json of the whole sweep, as yet unfinished.
RunRecord merged_record(const std::vector<StoredRun>& shards);

}  // namespace attndiff
