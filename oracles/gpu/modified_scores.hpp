#pragma once

#include "cases/inputs/tensor_mask.hpp"
#include "oracles/gpu/batch.hpp"

namespace attndiff {

/// A census gives each visible key the weight 1. So its sums count the keys and add up their
/// values, even under a mask tensor. On the way it can sort the true weights into octaves.
enum class Pass { weights, census, census_with_octaves };

/// Turns the dot products of one row into scores, in octaves, where the batch is not plain.
class ScoreModifier {
 public:
  /// `number` is the row's place in the tiles.
  __device__ ScoreModifier(const Batch& batch, const RowId& row, int64_t number, Pass pass)
      : mask_(mask_row_of(batch.problem, row)),
        own_(own_key(batch.problem.mask, batch.problem.sequences[row.sequence], row.query)),
        slope_(batch.problem.slope_of(row.head)),
        number_(number),
        pass_(pass) {}

  /// For a key within the row's range.
  __device__ double score(const Batch& batch, double dot, int64_t key) const {
    const ProblemView& problem = batch.problem;
    const double bias = problem.has_tensor_mask() ? mask_.bounded_bias(key) : 0;
    const double distance = fabs(static_cast<double>(own_ - key));
    const double score =
        (problem.capped(problem.scale * dot) - slope_ * distance + bias) * std::numbers::log2e;
    if (pass_ == Pass::weights || std::isinf(bias)) return score;
    if (pass_ == Pass::census_with_octaves) {
      const double below_top = batch.tops[number_ - batch.first_row] - score;
      const auto octave = static_cast<int>(fmin(fmax(below_top, 0.0), kWeightOctaves - 1.0));
      atomicAdd(&batch.stats[number_].octaves[octave], 1U);
    }
    return 0;
  }

 private:
  MaskRow mask_;
  int64_t own_;
  double slope_;
  int64_t number_;
  Pass pass_;
};

}  // namespace attndiff
