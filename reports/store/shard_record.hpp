#pragma once

#include <cstdint>
#include <string>

namespace attndiff {

/// Which part of a sweep a run is, and what `merge` must know of the whole.
struct ShardRecord {
  int64_t index = 1;  // from 1
  int64_t count = 1;
  int64_t all_cases = 0;
  std::string all_cases_hash{};
  std::string all_ids_sum{};  // unlike the hash, it can be checked in any order
  bool named_by_impl = false;

  std::string text() const { return std::to_string(index) + "/" + std::to_string(count); }
  std::string lone_text() const {
    return "only shard " + text() + " of a sweep; join the shards with `attndiff merge`";
  }
};

}  // namespace attndiff
