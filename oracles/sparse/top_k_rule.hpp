#pragma once

#include <cstdint>
#include <span>

#include "oracles/rounding.hpp"

namespace attndiff {

/// Two logits are a near-tie if they differ by no more than this share of the larger magnitude.
/// That is about the rounding budget of a high logit from 64 heads of 128 channels, so a sound
/// indexer could have put them in either order. Logits declared to be 16-bit may round to one bf16.
inline double near_tie(Rounding rounding) {
  return rounding.has(Declaration::scores_16bit) ? 0x1p-7 : 0x1p-16;
}

struct SelectionVerdict {
  enum class Kind { sound, not_visible, repeated, too_few, better_left_out };

  Kind kind = Kind::sound;
  /// The entry at fault, the row left out, or how many rows were chosen.
  int64_t culprit = 0;
  /// With better_left_out: the worst row that was chosen.
  int64_t worst_chosen = 0;
  /// By how many near-ties the best row left out leads that one; infinite for the other faults.
  double ratio = 0;
};

/// Judges a list of rows, in any order and with -1 anywhere, against the finite logits of the
/// visible rows. It must name min(its width, the visible rows) different ones, and leave out none
/// that is better than a chosen one by more than a near-tie.
SelectionVerdict judge_selection(std::span<const float> logits, std::span<const int32_t> list,
                                 double tie);

/// A list that is right: the best rows, the earlier of equal ones first, and then -1.
void select_best(std::span<const float> logits, std::span<int32_t> list);

}  // namespace attndiff
