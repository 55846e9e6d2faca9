#pragma once

#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

inline std::vector<SequenceLengths> prompt_lengths(const Case& c) {
  const std::vector<Problem> steps = problems_of(c);
  return std::ranges::find_if(steps, [](const Problem& step) { return step.row_count() > 0; })
      ->sequences;
}

}  // namespace attndiff::explain
