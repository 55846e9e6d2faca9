#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "reports/store/result.hpp"
#include "reports/store/run_record.hpp"
#include "reports/store/search_record.hpp"

namespace attndiff {

/// A results folder, read back. The run may have been killed, or still be going.
struct StoredRun {
  std::filesystem::path folder;  // as the user named it
  RunRecord record;
  std::vector<Result> results;         // in the order that they ran; of a bisection, its probes
  std::vector<SearchRecord> searches;  // empty for a sweep

  bool is_of_server() const { return record.command == "needle"; }
  bool is_bisection() const { return record.command == "bisect" || is_of_server(); }
  bool finished() const { return record.exit_code.has_value(); }
  bool ran_every_case() const { return finished() && !record.stopped_early; }
  /// What failed it: its own --fail-on included.
  FailurePolicy policy() const;
  /// Null if it had none of that name.
  const ImplementationRecord* implementation(const std::string& name) const;
};

/// Throws InputError, which names the file and line of any damage. A last line that a killed run
/// left unfinished is no damage, and is left out.
StoredRun load_run(const std::filesystem::path& folder);

/// The same in two steps, for results that need not all fit in memory: the run with neither results
/// nor searches, and then each result in turn, with the offset of its line.
StoredRun load_record(const std::filesystem::path& folder);
using ResultVisitor = std::function<void(Result&&, int64_t offset)>;
void for_each_result(const StoredRun& run, const ResultVisitor& visit);

/// One line of results.jsonl. Throws InputError, which names `where`.
Result parse_result(const std::string& line, const std::string& where);

}  // namespace attndiff
