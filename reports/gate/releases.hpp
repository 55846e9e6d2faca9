// Runs of the same cases under several releases, oldest first. Each is named by its folder.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "reports/gate/compare_runs.hpp"

namespace attndiff {

/// One run for each implementation, with its name for a folder. Compare them with Pairing::sole.
std::vector<StoredRun> implementations_as_releases(const StoredRun& run);

/// Each release against the one before it.
std::vector<Comparison> compare_in_order(std::span<const StoredRun> releases, Pairing pairing);

/// A row for each release, with what changed in it. `steps` are those of compare_in_order().
std::string releases_text(std::span<const StoredRun> releases, std::span<const Comparison> steps);

/// Each release's threshold, and the first release in which it moved.
std::string thresholds_text(std::span<const StoredRun> releases, Pairing pairing, bool only_moved);

}  // namespace attndiff
