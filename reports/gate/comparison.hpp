// What changed from a baseline to a run. It points into both, so they must outlive it.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "reports/gate/change_rules.hpp"

namespace attndiff {

/// One change to one case on one implementation; in a bisection, to one probe. A result may have
/// several, such as error grown and bits changed.
struct Finding {
  const StoredResult* before;  // null if the baseline lacks it
  const StoredResult* after;   // null if it has vanished; never both
  Change change;
  std::optional<uint32_t> waiver{};  // the index in Comparison::waivers of the one that excuses it

  /// For its case, implementation and command.
  const StoredResult& result() const { return after != nullptr ? *after : *before; }
  bool fails() const { return fails_gate(change) && !waiver; }
};

/// What became of one waiver.
struct WaiverUse {
  enum class State {
    applied,
    expired,      // past its date, so it excuses nothing
    unused,       // its cases ran, and none needs it
    out_of_scope  // it is for another implementation, architecture or version, or other cases
  };

  std::string where;  // "file:line"
  std::string reason;
  std::string expires;  // YYYY-MM-DD, or empty
  State state = State::unused;
  int64_t matched = 0;  // findings that it excuses, or would if it had not expired

  bool is_stale() const { return state != State::applied; }
  /// "waives 3 findings", "expired on 2026-01-31", and so on.
  std::string status_text() const;
};

struct Comparison {
  const StoredRun* baseline = nullptr;  // null with waivers alone: then every failure is new
  ChangeRules rules;
  std::deque<Finding> findings;  // by change, and then in the order that they ran
  std::vector<WaiverUse> waivers;
  /// Why the run cannot be green whatever the findings: it is unfinished, or tested too little.
  std::vector<std::string> obstacles;
  /// Those of them that kept --fail-slower from judging some result.
  std::vector<std::string> speed_obstacles;
  /// What differs around the results: the GPU, versions, settings.
  std::vector<std::string> notes;
  int64_t compared = 0;  // results that both have

  /// "was pass, now wrong: ...". It may hold a plug-in's text. `whole` is the finding's result().
  std::string detail(const Finding& finding, const Result& whole) const;
  /// Those of that change that are not waived.
  std::vector<const Finding*> unwaived(Change change) const;
  /// Waived findings are counted only by waived().
  int64_t count(Change change) const;
  int64_t waived() const;
  /// Whether any finding fails. The gate is green only with no obstacle as well.
  bool failed() const;
  bool green() const { return !failed() && obstacles.empty(); }
};

}  // namespace attndiff
