// Each way of showing a stored run. `comparison` is null where there is no baseline and no waiver.
#pragma once

#include <string>

#include "reports/gate/comparison.hpp"
#include "reports/store/stored_run.hpp"

namespace attndiff {

/// One page that needs no other file and no network.
std::string html_report(const StoredRun& run, const Comparison* comparison);

/// Always short enough for a pull-request comment.
std::string markdown_report(const StoredRun& run, const Comparison* comparison);

std::string junit_report(const StoredRun& run, const Comparison* comparison);

/// RFC 4180, with one record for each result.
std::string csv_report(const StoredRun& run, const Comparison* comparison);

}  // namespace attndiff
