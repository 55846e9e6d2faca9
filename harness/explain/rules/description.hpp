#pragma once

#include "harness/explain/trial.hpp"
#include "harness/explain/weights/read_call.hpp"

namespace attndiff::explain {

struct Description {
  /// It counts the calls whose wrong rows it reproduces.
  Account account;
  /// Other inputs in the same shape go wrong in another way.
  bool is_contradicted = false;
};

/// What the wrong rows of the calls have in common. Nothing unless that gives their weights and
/// their output, in most of the calls. Specimens whose weights were not read choose between rules
/// that the calls leave open.
std::optional<Description> describe(const ReadCalls& calls, std::span<const Specimen> specimens);

}  // namespace attndiff::explain
