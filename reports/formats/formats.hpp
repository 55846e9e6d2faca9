// Each way of showing a stored run. `comparison` is null where there is no baseline and no waiver.
#pragma once

#include "reports/gate/comparison.hpp"
#include "reports/store/stored_run.hpp"
#include "reports/store/whole_file.hpp"

namespace attndiff {

/// One page that needs no other file and no network.
void html_report(const StoredRun& run, const Comparison* comparison, const TextSink& out);

/// Always short enough for a pull-request comment.
void markdown_report(const StoredRun& run, const Comparison* comparison, const TextSink& out);

void junit_report(const StoredRun& run, const Comparison* comparison, const TextSink& out);

/// RFC 4180, with one record for each result.
void csv_report(const StoredRun& run, const Comparison* comparison, const TextSink& out);
/// The same with no comparison, for a sweep from load_record(). Each record then depends on one
/// line alone, so the file is read once.
void csv_of_unread_sweep(const StoredRun& run, const TextSink& out);

}  // namespace attndiff
