// What the CPU's screen hands to BlockMath. As there, it is plain data and defines no function.
#pragma once

#include <cstdint>

namespace attndiff {

inline constexpr int64_t kRowsInFloatStrip = 48;
inline constexpr int64_t kKeysInFloatBlock = 128;
/// The weighted values have room for a multiple of this many channels, and so has each value.
inline constexpr int64_t kFloatChannelStep = 8;

/// One number for each row of a strip. So a vector holds several rows, and no sum crosses lanes.
template <typename T>
struct alignas(64) AcrossRows {
  T at[kRowsInFloatStrip];
};

/// Rows in rising order of query. A short strip repeats its last row's range.
struct FloatStrip {
  AcrossRows<float>* queries;  // by channel, scaled to give octaves
  AcrossRows<float>* weighted_values;
  AcrossRows<int32_t> first_keys;
  AcrossRows<int32_t> end_keys;
  AcrossRows<int32_t> own_keys;
  AcrossRows<float> slopes;  // in octaves

  // As in ScreenSums.
  AcrossRows<float> top;
  AcrossRows<float> max_score;
  AcrossRows<float> weights;
  AcrossRows<float> squared_weights;
  AcrossRows<float> squared_weighted_values;
  AcrossRows<float> weighted_key_norms;
  AcrossRows<float> weighted_abs_scores;
};

/// kKeysInFloatBlock adjacent keys and their values. Those that no row sees may be anything finite.
struct FloatBlock {
  const float* keys;
  const float* values;
  int64_t key_stride;
  int64_t value_stride;
  int32_t head_dim;
  int32_t v_head_dim;
  int32_t first_key;
  float cap;  // in octaves, or 0
  bool has_slopes;
  float key_norms[kKeysInFloatBlock];
  float squared_value_norms[kKeysInFloatBlock];
};

}  // namespace attndiff
