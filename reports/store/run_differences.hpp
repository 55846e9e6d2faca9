#pragma once

#include <string>
#include <vector>

#include "reports/store/run_record.hpp"

namespace attndiff {

/// What differs around the results, each as "fused: version went from '1' to '2'": settings, and
/// the GPU, libraries and variables of the implementations that both runs have.
std::vector<std::string> run_differences(const RunRecord& before, const RunRecord& after);

/// Why `planned` cannot continue `stored`. Empty if it can.
std::vector<std::string> resume_conflicts(const RunRecord& stored, const RunRecord& planned);

}  // namespace attndiff
