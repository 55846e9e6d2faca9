#pragma once

#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

inline Guesses right_window_ignored(const Sample& s, size_t /*row*/) {
  return guess_if(s.problem.mask.window_right != Mask::kOpen, "the window's right limit is ignored",
                  [](Model& m) { m.problem.mask.window_right = Mask::kOpen; });
}

inline constexpr Hypothesis kRightWindowIgnored{"right-window-ignored", right_window_ignored};

}  // namespace attndiff::explain
