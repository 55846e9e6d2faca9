// The small tensors of a call, which the host makes. No value in them is special.
#pragma once

#include <vector>

#include "cases/case.hpp"
#include "cases/inputs/rope.hpp"

namespace attndiff {

/// No one size takes a real share of both short and long rows, so the heads take turns at four,
/// above `typical_score`. Each head has its own value, which is exact in the dtype.
std::vector<float> sized_sinks(uint64_t seed, Format dtype, int64_t heads, int64_t keys,
                               double typical_score);

std::vector<float> alibi_slopes(Alibi alibi, uint64_t seed, int64_t heads);

/// A true angle from a theta, times a gain as in YaRN, rounded to the dtype. A telescope's values
/// must stay exact, so it gets hashed quarter turns.
class RopeTurns {
 public:
  explicit RopeTurns(const InputSpec& spec);
  Turn at(int64_t position, int32_t pair) const;

 private:
  uint64_t seed_;
  Format dtype_;
  double gain_;
  std::vector<float> frequencies_;  // none for quarter turns
};

}  // namespace attndiff
