#pragma once

#include <optional>
#include <string>

#include "harness/explain/explanation.hpp"
#include "reports/store/stored_run.hpp"

namespace attndiff::explain {

/// The results to explain among those whose id starts with `id` and whose implementation has that
/// name; either may be empty. The smallest comes first. A drift counts if it failed the run, or is
/// named by its id. Throws InputError if the id is that of no case, or of several.
std::vector<const StoredResult*> stored_failures(const StoredRun& run, const std::string& id,
                                                 const std::string& implementation);

/// `promises` are those of the result's implementation.
Lead lead_of(const StoredRun& run, const StoredResult& stored, const Promises& promises);

}  // namespace attndiff::explain
