#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "reports/store/search_record.hpp"

namespace attndiff {

/// Finds results by implementation and case. It points into them, so they must outlive it.
class ResultIndex {
 public:
  ResultIndex() = default;
  explicit ResultIndex(const std::vector<Result>& results);

  /// Null if there is none.
  const Result* find(const std::string& implementation, const Case& c) const;

  /// Of one probe of a search: a result for each of its inputs, up to the first that failed.
  std::vector<const Result*> probed(const SearchRecord& search, int64_t value) const;
  /// The one of those that gave the probe its verdict. Null if there are none.
  const Result* deciding(const SearchRecord& search, int64_t value) const;

 private:
  std::map<std::string, std::unordered_map<uint64_t, const Result*>> by_implementation_;
};

}  // namespace attndiff
