#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cases/inputs/revision.hpp"
#include "reports/store/shard_record.hpp"

namespace attndiff {

using Facts = std::vector<std::pair<std::string, std::string>>;

struct ImplementationRecord {
  std::string name;
  std::string path;
  std::string problem;  // why it did not load; empty if it did
  std::string version;
  std::string gpu;  // empty on the CPU
  std::vector<std::string> rounding;
  std::vector<std::string> promises;
  Facts gpu_facts;                   // of the GPU as its own worker sees it; empty on the CPU
  Facts libraries;                   // versions of the GPU and maths libraries in its worker
  Facts variables;                   // those in its worker's environment that steer the libraries
  Facts options;                     // with secrets hidden
  std::string launcher;              // the program alone, since its arguments may hold secrets
  std::string fingerprint;           // a hash of its file and config, for --resume
  std::vector<std::string> scope{};  // the cases that it is meant for; empty for all
};

/// run.json: what ran, where, and whether it finished.
struct RunRecord {
  std::string attndiff_version = ATTNDIFF_VERSION;
  int64_t inputs_revision = kInputsRevision;
  std::string command;
  std::string suite;
  std::string started;
  std::string working_folder;
  int64_t cases = 0;
  std::string cases_hash;            // of their ids, in order
  std::optional<ShardRecord> shard;  // where `cases` are only a part of the sweep
  int64_t merged_shards = 0;
  std::vector<std::string> fail_on;
  std::optional<double> min_tested;   // the share of each implementation's cases to be tested
  std::optional<double> fail_slower;  // the factor of its baseline's time past which a result fails
  Facts settings;                     // the flags that may change a verdict
  Facts host;
  Facts gpu;  // empty if none was used
  std::vector<ImplementationRecord> implementations;
  /// What kept an implementation from being tested, where that may not pass as a mere warning.
  std::vector<std::string> untested;
  std::optional<int> exit_code;  // nothing until it has finished
  bool stopped_early = false;    // by --fail-fast, with cases still to run
  bool had_baseline = false;
  double seconds = 0;
  int64_t resumed = 0;  // how many times
};

/// Empty if there is no fact of that name.
std::string fact_named(const Facts& facts, const std::string& name);

std::string run_json(const RunRecord& run);
/// Throws InputError.
RunRecord parse_run_json(const std::string& text);

}  // namespace attndiff
