#include "harness/explain/error_map.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "cases/text.hpp"

namespace attndiff::explain {
namespace {

constexpr size_t kMostRangesShown = 8;
/// With this ratio, nearly every channel of an evenly spread error stands out from rounding.
constexpr double kPlaceableRatio = 8;
/// An error in every channel is small in some by chance.
constexpr double kShareOfAllChannels = 0.6;

Spread spread_along(const Sample& sample, int64_t RowId::*coordinate) {
  std::set<int64_t> checked;
  std::set<int64_t> wrong;
  for (size_t i = 0; i < sample.rows.size(); ++i) {
    checked.insert(sample.row_in_case(i).*coordinate);
    if (sample.is_wrong(i)) wrong.insert(sample.row_in_case(i).*coordinate);
  }
  return {{wrong.begin(), wrong.end()}, std::ssize(checked)};
}

Spread spread_over_channels(const Sample& sample) {
  const int64_t channels = sample.problem.v_head_dim;
  std::set<int64_t> wrong;
  for (size_t i = 0; i < sample.rows.size(); ++i) {
    if (sample.output_ratios[i] < kPlaceableRatio) continue;
    const double share = allowance(sample.problem, sample.truth.stats[i], sample.method) /
                         std::sqrt(static_cast<double>(channels));
    for (int64_t c = 0; c < channels; ++c) {
      const double error = std::abs(sample.output(i)[c] - sample.truth.output(i)[c]);
      if (std::isnan(error) || error > 2 * share) wrong.insert(c);
    }
  }
  if (static_cast<double>(wrong.size()) > kShareOfAllChannels * static_cast<double>(channels)) {
    for (int64_t c = 0; c < channels; ++c) wrong.insert(c);
  }
  return {{wrong.begin(), wrong.end()}, wrong.empty() ? 0 : channels};
}

}  // namespace

std::string Spread::text() const {
  if (checked > 1 && std::ssize(wrong) == checked) return "all " + with_commas(checked);
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < wrong.size(); first = ++last) {
    while (last + 1 < wrong.size() && wrong[last + 1] == wrong[last] + 1) ++last;
    ranges.push_back(std::to_string(wrong[first]) +
                     (last > first ? ".." + std::to_string(wrong[last]) : ""));
  }
  if (ranges.size() > kMostRangesShown) {
    ranges.erase(ranges.begin() + kMostRangesShown - 1, ranges.end() - 1);
    ranges.insert(ranges.end() - 1, "...");
  }
  return join(ranges, ", ") + " (" + with_commas(std::ssize(wrong)) + " of " +
         with_commas(checked) + ")";
}

ErrorMap map_errors(const Sample& sample) {
  ErrorMap map{
      .axes = sample.axes,
      .step = sample.problem.step ? sample.problem.step->label() : "",
      .rows_total = sample.gathered ? sample.gathered->rows_in_case() : sample.problem.row_count(),
      .rows_checked = std::ssize(sample.rows),
      .sequences = spread_along(sample, &RowId::sequence),
      .heads = spread_along(sample, &RowId::head),
      .queries = spread_along(sample, &RowId::query),
      .channels = spread_over_channels(sample)};
  for (size_t i = 0; i < sample.rows.size(); ++i) {
    if (!sample.is_wrong(i)) continue;
    ++map.rows_wrong;
    const std::span<const float> row = sample.output(i);
    if (sample.output_ratios[i] <= 1) {
      ++map.lse_only;
    } else if (std::ranges::any_of(row, [](float value) { return !std::isfinite(value); })) {
      ++map.not_finite;
    } else if (std::ranges::count(row, 0.0F) == std::ssize(row)) {
      ++map.zero;
    }
  }
  return map;
}

}  // namespace attndiff::explain
