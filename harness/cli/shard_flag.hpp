#pragma once

#include <string>

#include "reports/store/shard_record.hpp"

namespace attndiff {

/// The index and count in "I/N", or in Slurm's variables for "slurm". Throws InputError.
ShardRecord parse_shard(const std::string& text);

}  // namespace attndiff
