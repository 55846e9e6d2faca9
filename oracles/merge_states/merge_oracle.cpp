#include "oracles/merge_states/merge_oracle.hpp"

#include <algorithm>
#include <cmath>

namespace attndiff {
namespace {

/// `output` is the norm of the true row, and `spread` is sqrt(sum w^2 |out|^2) over its parts. As
/// for attention, the budget is twice the sum of its terms.
RowBudget merge_budget(const Problem& shape, int64_t parts, double lse, double output,
                       double spread, const Rounding& rounding) {
  constexpr double kFp32Roundoff = 0x1p-24;
  const double u = unit_roundoff(shape.dtype);
  // The output is rounded to the dtype, and so may each weight or product be.
  const double storage =
      u * (output + spread) + (rounding.has(Declaration::output_truncated) ? u * output : 0);
  // A weight's exponent may be rounded at the size of L twice, to change its base and to subtract.
  // exp and the division add two roundings, and the sum of the parts a random walk.
  const double in_fp32 = kFp32Roundoff * (2 + (std::isfinite(lse) ? 2 * std::abs(lse) : 0) +
                                          std::sqrt(static_cast<double>(parts)));
  const double floor = std::sqrt(static_cast<double>(shape.v_head_dim)) *
                       (shape.dtype == Format::fp16 ? 0x1p-25 : 0x1p-64);
  return {.rounding = 2 * (storage + in_fp32 * (output + spread) + floor),
          .drift = 0,
          .floor = 2 * floor,
          // A GPU's quick logarithm errs by up to three roundings more.
          .lse = 2 * (in_fp32 + 3 * kFp32Roundoff)};
}

}  // namespace

MergedRow merge_oracle(const MergeProblem& problem, const RowId& row, const Rounding& rounding) {
  constexpr double kEmpty = -std::numeric_limits<double>::infinity();
  std::vector<double> lses(problem.parts());
  for (int64_t part = 0; part < problem.parts(); ++part) lses[part] = problem.lse(row, part);
  const double largest = std::ranges::max(lses);
  double total = 0;
  for (const double lse : lses) total += lse == kEmpty ? 0 : std::exp(lse - largest);

  MergedRow merged{std::vector<double>(problem.output().v_head_dim), largest + std::log(total), {}};
  std::vector<float> values(merged.output.size());
  double squared_spread = 0;
  for (int64_t part = 0; part < problem.parts(); ++part) {
    if (lses[part] == kEmpty) continue;
    const double weight = std::exp(lses[part] - largest) / total;
    problem.read_output(row, part, values);
    for (size_t c = 0; c < values.size(); ++c) {
      merged.output[c] += weight * values[c];
      squared_spread += weight * values[c] * weight * values[c];
    }
  }
  double squared_output = 0;
  for (const double value : merged.output) squared_output += value * value;
  merged.budget = merge_budget(problem.output(), problem.parts(), merged.lse,
                               std::sqrt(squared_output), std::sqrt(squared_spread), rounding);
  return merged;
}

}  // namespace attndiff
