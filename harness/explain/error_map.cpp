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

Spread spread_along(std::span<const JudgedRow> rows, int64_t RowId::*coordinate) {
  std::set<int64_t> checked;
  std::set<int64_t> wrong;
  for (const JudgedRow& row : rows) {
    checked.insert(row.id.*coordinate);
    if (row.ratio > 1) wrong.insert(row.id.*coordinate);
  }
  return {{wrong.begin(), wrong.end()}, std::ssize(checked)};
}

Spread spread_over_channels(std::span<const JudgedRow> rows) {
  const int64_t channels = rows.empty() ? 0 : std::ssize(rows.front().truth);
  std::set<int64_t> wrong;
  for (const JudgedRow& row : rows) {
    if (output_ratio(row.actual, row.truth, row.allowance) < kPlaceableRatio) continue;
    const double share = row.allowance / std::sqrt(static_cast<double>(channels));
    for (int64_t c = 0; c < channels; ++c) {
      const double error = std::abs(row.actual[c] - row.truth[c]);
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

ErrorMap map_errors(const Case& c, const InspectedOutput& output) {
  ErrorMap map{.axes = c,
               .step = {},
               .output = output.output,
               .rows_total = output.rows_total,
               .rows_checked = std::ssize(output.rows),
               .sequences = spread_along(output.rows, &RowId::sequence),
               .heads = spread_along(output.rows, &RowId::head),
               .queries = spread_along(output.rows, &RowId::query),
               .channels = spread_over_channels(output.rows)};
  for (const JudgedRow& row : output.rows) {
    if (row.ratio <= 1) continue;
    ++map.rows_wrong;
    if (std::ranges::any_of(row.actual, [](float value) { return !std::isfinite(value); })) {
      ++map.not_finite;
    } else if (std::ranges::count(row.actual, 0.0F) == std::ssize(row.actual) &&
               output_ratio(row.actual, row.truth, row.allowance) > 1) {
      ++map.zero;
    }
  }
  return map;
}

ErrorMap map_errors(const Sample& sample) {
  InspectedOutput output{
      Output::out, sample.gathered ? sample.gathered->rows_in_case() : sample.problem.row_count()};
  int64_t lse_only = 0;
  for (size_t i = 0; i < sample.rows.size(); ++i) {
    output.rows.push_back({sample.row_in_case(i), sample.output(i), sample.truth.output(i),
                           allowance(sample.problem, sample.truth.stats[i], sample.method),
                           sample.ratios[i]});
    lse_only += sample.is_wrong(i) && sample.output_ratios[i] <= 1 ? 1 : 0;
  }
  ErrorMap map = map_errors(sample.axes, output);
  map.step = sample.problem.step ? sample.problem.step->label() : "";
  map.lse_only = lse_only;
  return map;
}

}  // namespace attndiff::explain
