#pragma once

#include <fstream>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "reports/store/stored_run.hpp"

namespace attndiff {

/// Finds the results that a sweep had stored before it was resumed. It keeps only their places in
/// the file, and reads one when asked. Any thread may ask.
class EarlierResults {
 public:
  /// Throws InputError for a damaged line. A last one without its newline is left out.
  void open(StoredRun run);

  int64_t size() const { return std::ssize(places_); }
  std::optional<Result> find(const std::string& implementation, const Case& c) const;

 private:
  std::filesystem::path path_;
  std::vector<std::pair<uint64_t, int64_t>> places_;  // a key and an offset, sorted
  mutable std::mutex reading_;
  mutable std::ifstream file_;
};

}  // namespace attndiff
