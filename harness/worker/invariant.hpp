#pragma once

#include <optional>
#include <span>

#include "cases/sequence_lengths.hpp"
#include "harness/worker/check_info.hpp"
#include "harness/worker/rig.hpp"

namespace attndiff {

/// A change to a call's inputs, and the rows that must not notice it.
struct Disturbance {
  std::function<void(Contents&)> apply;
  RowFilter rows{};  // empty for all
};

/// Some rows of the output keep every bit when the inputs are changed in some way. Its check's name
/// is also that of its promise.
struct Invariant : CheckInfo {
  /// The changes of one group can be made in one run.
  enum class Group { placement, independence, alone };
  enum class Promised { always, in_caches, never };

  const char* change = nullptr;  // "shuffling the pages anew"
  Group group = Group::alone;
  Promised by_default = Promised::always;
  /// The changed inputs are not plainly valid, so an error fails only this invariant.
  bool may_be_rejected = false;
  /// Nothing if it does not apply to the call.
  std::optional<Disturbance> (*plan)(const CallShape&) = nullptr;
};

/// In the order that they are tried.
std::span<const Invariant> invariant_table();

/// Null if none has that name.
const Invariant* find_invariant(std::string_view name);

}  // namespace attndiff
