#pragma once

#include "harness/explain/subject.hpp"
#include "harness/sweep/output_folder.hpp"

namespace attndiff::explain {

/// Studies the failure, prints what it finds, and writes the reproducer and the bug report.
/// Returns the exit code.
int explain_subject(const Subject& subject, Seconds time_limit, const OutputFolder& out);

}  // namespace attndiff::explain
