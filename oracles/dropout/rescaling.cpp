#include "oracles/dropout/rescaling.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace attndiff {
namespace {

constexpr double kStepsOfByte = 256;
/// A probe's weight is rounded, and then its output.
constexpr double kUsualRoundings = 2;
/// It may be rounded before it is rescaled too, and either may be truncated.
constexpr double kMostRoundings = 5;
/// Of fp32's own: exp, the division, and a log-sum-exp of up to 8.
constexpr double kArithmeticError = 0x1p-18;

double steps_of_rate(const Rounding& rounding) {
  return rounding.has(Declaration::dropout_in_16ths) ? 16 : kStepsOfByte;
}

}  // namespace

DropRates honest_rates(double dropout, const Rounding& rounding) {
  DropRates rates{dropout, dropout - 1 / kStepsOfByte, dropout + 1 / kStepsOfByte};
  const double steps = steps_of_rate(rounding);
  rates.least = std::max(0.0, std::min(rates.least, std::floor(dropout * steps) / steps));
  rates.most = std::max(rates.most, std::ceil(dropout * steps) / steps);
  return rates;
}

Gains::Gains(const Problem& problem, const Rounding& rounding)
    : dropout_(problem.dropout),
      steps_(steps_of_rate(rounding)),
      roundoff_(unit_roundoff(problem.dtype)) {}

bool Gains::is_near(double gain, double roundings) const {
  return std::abs(mean() / gain - 1) <= roundings * roundoff_ + kArithmeticError;
}

bool Gains::are_alike() const {
  return count_ == 0 || (is_near(least_, 2 * kMostRoundings) && is_near(most_, 2 * kMostRoundings));
}

double Gains::honest() const {
  const double exact = 1 / (1 - dropout_);
  if (count_ == 0 || !are_alike() || is_near(exact, kUsualRoundings)) return exact;
  for (const double rounded : {std::floor(dropout_ * steps_), std::ceil(dropout_ * steps_)}) {
    const double gain = steps_ / (steps_ - rounded);
    if (is_near(gain, kUsualRoundings)) return gain;
  }
  return exact;
}

MaskFinding Gains::test() const {
  if (count_ == 0) return {};
  if (is_near(honest(), kMostRoundings)) return {!is_near(1, kMostRoundings), ""};
  return {true, fmt::format("it multiplies the weights that dropout keeps by {:.5g}, and not by "
                            "1 / (1 - {}) = {:.5g}",
                            mean(), dropout_, honest())};
}

}  // namespace attndiff
