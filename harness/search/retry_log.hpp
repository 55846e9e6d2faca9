#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>

#include "reports/store/verdict.hpp"

namespace attndiff {

/// The verdict of each try at a value that was tried more than once. results.jsonl has no line for
/// a try that says nothing new, and without them --resume could not retrace a search of a flaky
/// fault.
class RetryLog {
 public:
  /// Reads what the folder holds. A line that a killed run tore is passed over.
  explicit RetryLog(const std::filesystem::path& folder);

  std::optional<Verdict> find(uint64_t probe, int64_t attempt) const;
  /// Throws if it cannot be written.
  void add(uint64_t probe, int64_t attempt, Verdict verdict);

 private:
  std::filesystem::path path_;
  std::map<std::pair<uint64_t, int64_t>, Verdict> verdicts_;
};

}  // namespace attndiff
