#pragma once

#include <array>
#include <cstdint>

namespace attndiff {

inline constexpr int kWeightOctaves = 40;

/// What the budget needs to know of one true row. p are the true weights, and a mean is weighted
/// by them over the keys alone.
struct RowStats {
  int64_t visible_keys = 0;   // n
  double output_norm = 0;     // O
  double spread = 0;          // X = sqrt(sum p^2 |v|^2)
  double weight_norm = 0;     // sqrt(sum p^2)
  double max_weight = 0;      // max p
  double sink_share = 0;      // z
  double log_sum_exp = 0;     // L, the sink included
  double query_norm = 0;      // |q|
  double query_max = 0;       // the largest channel of q
  double mean_key_norm = 0;   // <|k|>
  double mean_abs_score = 0;  // <|score|>
  double value_norm = 0;      // sqrt(sum |v|^2)
  double value_sum_norm = 0;  // |sum v|

  double alibi_slope = 0;
  /// Entry i counts the weights in (top_weight / 2^(i+1), top_weight / 2^i]; the last takes all
  /// that are smaller too. The telescope's closed form has no need of it.
  std::array<uint32_t, kWeightOctaves> octaves{};
  double top_weight = 0;
};

}  // namespace attndiff
