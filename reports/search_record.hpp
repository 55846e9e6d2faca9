#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cases/axis.hpp"
#include "reports/result.hpp"

namespace attndiff {

struct Probe {
  int64_t value;
  Verdict verdict;
};

/// Both ends were probed and failed, and no probe between them passed.
struct FailingRange {
  int64_t first;
  int64_t last;
  std::optional<int64_t> good_before;  // the nearest probe that passed
};

/// One case on one implementation, searched along one axis.
struct SearchRecord {
  Case axes;  // less the axis searched and `inputs`
  std::vector<int64_t> inputs;
  std::string implementation;
  const Axis* axis = nullptr;
  int64_t first = 0;
  int64_t last = 0;
  std::vector<Probe> probes;  // in rising order
  std::vector<FailingRange> failing;
  std::optional<Result> first_failure;
  std::string untested_reason;  // of the least value that could not be tested

  int64_t tested_probes() const;
};

std::string bisect_json(const std::vector<SearchRecord>& searches);
std::string search_text(const SearchRecord& search);

}  // namespace attndiff
