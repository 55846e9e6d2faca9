#pragma once

#include "harness/explain/hypotheses/stored_inputs.hpp"

namespace attndiff::explain {

/// Reads whatever the slots hold, up to the length that `length_for` gives each sequence.
inline void use_key_lengths(Model& m, const std::function<int64_t(int64_t)>& length_for) {
  if (!has_plain_tensors(m.sample)) return;
  for (int64_t i = 0; i < std::ssize(m.problem.sequences); ++i)
    m.problem.sequences[i].kv = length_for(i);
  read_moved(m,
             [](const StoredInputs&, Role, const ElementPlace&, int64_t offset) { return offset; });
}

}  // namespace attndiff::explain
