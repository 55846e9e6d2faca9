#pragma once

#include <map>
#include <vector>

#include "cases/suite/selection.hpp"

namespace attndiff {

/// One `exclude` list. Each exclusion is filed under the ranges of one of its axes, so that a case
/// is compared only with those that may match it.
class Exclusions {
 public:
  explicit Exclusions(std::vector<Selection> exclusions);

  /// `model` is the one that gave the shape, or null.
  bool match(const Case& c, const Model* model) const;

 private:
  struct Filed {
    int64_t first;
    int64_t last;
    size_t exclusion;
  };

  std::vector<Selection> exclusions_;
  std::vector<size_t> without_axes_;
  /// By axis and by the bits of a range's width, each in the order of `first`.
  std::map<std::pair<const Axis*, int>, std::vector<Filed>> shelves_;
};

}  // namespace attndiff
