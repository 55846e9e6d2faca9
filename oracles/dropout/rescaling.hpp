// What a kernel may do with the probability of a drop, and what it multiplies kept weights by.
#pragma once

#include <cmath>

#include "oracles/dropout/mask_statistics.hpp"
#include "oracles/rounding.hpp"

namespace attndiff {

/// flash-attention and CK keep a weight if a random byte is at most floor(255 (1 - p)), which is
/// within 1/256 of 1 - p. Some of cuDNN's kernels have only sixteenths.
DropRates honest_rates(double dropout, const Rounding& rounding);

/// The factors by which the kept weights of a probe exceed those without dropout.
class Gains {
 public:
  Gains(const Problem& problem, const Rounding& rounding);

  void add(double gain) {
    ++count_;
    sum_ += gain;
    least_ = std::fmin(least_, gain);
    most_ = std::fmax(most_, gain);
  }

  /// Whether they are one number, but for rounding. If not, the kernel's weights are wrong before
  /// any is dropped.
  bool are_alike() const;

  /// The one to judge by: 1 / (1 - p), or the same of a rounded p, if that is what they show.
  double honest() const;

  /// That they are an honest one. It could fail if weights that are left as they are would.
  MaskFinding test() const;

 private:
  double mean() const { return sum_ / static_cast<double>(count_); }
  bool is_near(double gain, double roundings) const;

  double dropout_;
  double steps_;
  double roundoff_;
  int64_t count_ = 0;
  double sum_ = 0;
  double least_ = HUGE_VAL;
  double most_ = -HUGE_VAL;
};

}  // namespace attndiff
