// What counts as a change to one result. docs/guides/gate.md states the same rules for users.
#pragma once

#include <optional>
#include <vector>

#include "reports/gate/change.hpp"
#include "reports/store/stored_run.hpp"

namespace attndiff {

/// How the results of a run are held against those of its baseline.
struct ChangeRules {
  FailurePolicy policy;
  /// False across revisions of the inputs, where only verdicts and times can be compared.
  bool same_inputs = true;
  /// The run's --fail-slower, if its times can be held against the baseline's.
  std::optional<double> speed_factor{};
  const Extension* extension = nullptr;
};

/// `baseline` may be null.
ChangeRules change_rules(const StoredRun* baseline, const StoredRun& run);

struct Difference {
  Change change;
  std::string words;
  bool leads_to_message = false;  // that of the newer result, which only its file has
};

/// A new failure, a known failure, a fix or lost coverage. Either result may be null, but not both.
std::optional<Difference> verdict_change(const StoredResult* before, const StoredResult* after,
                                         const ChangeRules& rules);

/// The other changes, between two results of one case.
std::vector<Difference> measured_changes(const StoredResult& before, const StoredResult& after,
                                         const ChangeRules& rules);

}  // namespace attndiff
