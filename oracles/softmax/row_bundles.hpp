// How the Eigen oracle shares out its work. Nothing here depends on the number of threads.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cases/problem.hpp"

namespace attndiff {

/// Rows that read one KV head, in rising order of query. Each key is generated once for them all.
struct Bundle {
  int64_t sequence;
  int64_t kv_head;
  std::vector<size_t> indices;  // into the rows asked for
  std::vector<RowId> rows;
  int64_t parts = 0;  // tasks that share its keys
};

/// One bundle's rows over some of its keys.
struct BundleTask {
  size_t bundle;
  int64_t part;
  KeyRange keys;
};

struct BundledRows {
  std::vector<Bundle> bundles;
  /// The costliest first, so that the cores finish together. A bundle's parts are adjacent.
  std::vector<BundleTask> tasks;
};

/// By default, a bundle is as large as suits the Eigen oracle.
std::vector<Bundle> bundles_of(const Problem& problem, std::span<const RowId> rows,
                               std::optional<size_t> most_rows = std::nullopt);

BundledRows bundle_rows(const Problem& problem, std::span<const RowId> rows);

}  // namespace attndiff
