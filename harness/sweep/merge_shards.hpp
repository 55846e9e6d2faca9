#pragma once

#include <string>
#include <vector>

#include "harness/sweep/session.hpp"

namespace attndiff {

/// Joins the shards in `folders` into the session's, judges the whole, and returns the exit code.
int merge_shards(const std::vector<std::string>& folders, const std::string& program,
                 Session& session);

}  // namespace attndiff
