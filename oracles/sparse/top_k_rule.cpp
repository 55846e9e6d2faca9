#include "oracles/sparse/top_k_rule.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

namespace attndiff {

SelectionVerdict judge_selection(std::span<const float> logits, std::span<const int32_t> list,
                                 double tie) {
  using Kind = SelectionVerdict::Kind;
  const auto invalid = [](Kind kind, int64_t culprit) {
    return SelectionVerdict{kind, culprit, 0, std::numeric_limits<double>::infinity()};
  };
  const int64_t rows = std::ssize(logits);
  std::vector<bool> chosen(rows);
  int64_t count = 0;
  int64_t worst = -1;
  for (int64_t entry = 0; entry < std::ssize(list); ++entry) {
    const int64_t row = list[entry];
    if (row == -1) continue;
    if (row < 0 || row >= rows) return invalid(Kind::not_visible, entry);
    if (chosen[row]) return invalid(Kind::repeated, entry);
    chosen[row] = true;
    ++count;
    if (worst < 0 || logits[row] < logits[worst]) worst = row;
  }
  if (count < std::min(rows, std::ssize(list))) return invalid(Kind::too_few, count);

  int64_t best = -1;
  for (int64_t row = 0; row < rows; ++row) {
    if (!chosen[row] && (best < 0 || logits[row] > logits[best])) best = row;
  }
  if (best < 0 || worst < 0 || logits[best] <= logits[worst]) return {};
  const double high = logits[best];
  const double low = logits[worst];
  const double ratio = (high - low) / (tie * std::max(std::abs(high), std::abs(low)));
  return {ratio > 1 ? Kind::better_left_out : Kind::sound, best, worst, ratio};
}

void select_best(std::span<const float> logits, std::span<int32_t> list) {
  std::vector<int32_t> rows(logits.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::fill(list, -1);
  std::ranges::partial_sort_copy(rows, list, [&](int32_t a, int32_t b) {
    return logits[a] > logits[b] || (logits[a] == logits[b] && a < b);
  });
}

}  // namespace attndiff
