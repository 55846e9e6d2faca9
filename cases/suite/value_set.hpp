#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cases/axis.hpp"

namespace attndiff {

/// The values given for one axis. Ranges stay ranges, so that a huge one can be refused, or used in
/// an exclusion, without being written out.
class ValueSet {
 public:
  struct Range {
    int64_t first;
    int64_t last;
    int64_t step;
    int64_t first_index = 0;
  };

  ValueSet(const Axis& axis, std::string where) : axis_(&axis), where_(std::move(where)) {}

  /// Adds one value, `A..B`, `A..B+STEP` or `A..B*FACTOR`. A path is relative to the file that
  /// `where` names. Throws InputError.
  void add(std::string_view text);

  const Axis& axis() const { return *axis_; }
  const std::string& where() const { return where_; }
  const std::vector<Range>& ranges() const { return ranges_; }
  int64_t size() const;
  bool contains(int64_t value) const;
  int64_t at(int64_t index) const;

 private:
  void add_range(Range range);

  const Axis* axis_;
  std::string where_;
  std::vector<Range> ranges_;
  /// The same again for `contains`, since a list of single values may be long.
  std::set<int64_t> singles_;
  std::vector<Range> spans_;
};

}  // namespace attndiff
