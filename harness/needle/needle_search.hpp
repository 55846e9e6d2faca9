#pragma once

#include <string>
#include <vector>

#include "harness/needle/tried_lengths.hpp"
#include "reports/store/search_record.hpp"

namespace attndiff {

struct NeedleOutcome {
  SearchRecord search;
  /// Why the run cannot be green, whatever it found.
  std::vector<std::string> obstacles;
};

/// The control, then the threshold search over the prompt's length, then the shape of what it
/// found. If a server is lost on the way, the outcome holds what was known by then.
NeedleOutcome search_server(TriedLengths& lengths, const NeedleOptions& options);

}  // namespace attndiff
