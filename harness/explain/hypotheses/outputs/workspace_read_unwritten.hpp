#pragma once

#include "harness/explain/hypotheses/outputs/poison.hpp"
#include "harness/worker/arena.hpp"

namespace attndiff::explain {

inline Guesses workspace_read_unwritten(const Sample& s, size_t row) {
  return poison_read(
      s, row, kWorkspacePoison,
      "it reads its workspace before writing it: the NaN has the bits of the poison there");
}

inline constexpr Hypothesis kWorkspaceReadUnwritten{"workspace-read-unwritten",
                                                    workspace_read_unwritten};

}  // namespace attndiff::explain
