#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "reports/store/run_record.hpp"
#include "reports/store/search_record.hpp"
#include "reports/store/stored_results.hpp"

namespace attndiff {

/// A results folder, read back. The run may have been killed, or still be going.
struct StoredRun {
  std::filesystem::path folder;  // as the user named it
  RunRecord record;
  StoredResults results{};  // of a bisection, its probes
  /// The same results whole, of a search or a run with an extension. Those are few.
  std::vector<Result> held{};
  std::vector<SearchRecord> searches{};  // empty for a sweep
  const Extension* extension = nullptr;  // of its command; null if that tests kernels

  bool is_bisection() const;
  bool is_hunt() const { return record.command == "hunt"; }
  bool finished() const { return record.exit_code.has_value(); }
  bool ran_every_case() const { return finished() && !record.stopped_early; }
  /// What failed it: its own --fail-on included.
  FailurePolicy policy() const;
  /// Null if it had none of that name.
  const ImplementationRecord* implementation(const std::string& name) const;
};

using Extensions = std::vector<const Extension*>;

/// Throws InputError, which names the file and line of any damage. A last line that a killed run
/// left unfinished is no damage, and is left out. Details are read only if the extension of the
/// run's command is among those given.
StoredRun load_run(const std::filesystem::path& folder, const Extensions& extensions = {});

/// The same with no results.
StoredRun load_record(const std::filesystem::path& folder);

}  // namespace attndiff
