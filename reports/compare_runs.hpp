#pragma once

#include <map>
#include <string>
#include <vector>

#include "reports/comparison.hpp"

namespace attndiff {

/// Implementations are paired by name. `sole` is for runs of one each, whatever their names.
enum class Pairing { by_name, sole };

/// Judges both runs by the newer one's --fail-on. With no baseline, every failure is new. Throws
/// InputError if one is a sweep and the other a bisection.
Comparison compare_runs(const StoredRun* baseline, const StoredRun& run,
                        Pairing pairing = Pairing::by_name);

/// Why a run cannot be green, whatever its verdicts.
std::vector<std::string> obstacles_of(const StoredRun& run);

/// The same, where the results were only counted.
struct TestedCounts {
  int64_t results = 0;
  std::map<std::string, int64_t> tested;  // by implementation

  void add(const Result& result) {
    ++results;
    tested[result.implementation] += result.was_tested() ? 1 : 0;
  }
};
std::vector<std::string> obstacles_of(const StoredRun& run, const TestedCounts& counts);

}  // namespace attndiff
