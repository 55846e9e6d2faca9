#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/operators/reference.hpp"
#include "reports/store/result.hpp"

namespace attndiff {

/// All that was seen of one case's output, over each of its calls.
struct Evidence {
  Measurement measured{.reruns_equal = true};
  RowSpan unwritten;
  RowSpan not_finite;
  RowSpan nan_lost;
  std::string guard_damage;
  bool guards_seen = true;
  /// Each name and basis once, with its first fault.
  std::vector<WorkerCheck> named_checks;
  /// The step or stage that is being run, to put before a failure's message; empty for one call.
  std::string stage;
  /// The first whose output was wrong.
  std::string stage_of_fault;
  /// What was wrong with the calls on other contents; nothing if none was made.
  std::optional<std::string> other_contents_fault;
  std::string declined;  // as in a reply

  /// Of a call with no rows, only the checks count.
  void add(const RunReply& reply, const Findings& found);

 private:
  void add_check(const WorkerCheck& check);
};

/// "step 2 (decode): message", or the message alone.
std::string at_stage(const std::string& stage, const std::string& message);

}  // namespace attndiff
