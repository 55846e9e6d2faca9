// The sparse operators as the manual words them, in plain loops. They share no code with the
// oracles, the input generators or the `sparse` kernel. `does` names one way to go wrong.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "attndiff/plugin.h"

namespace plain {

inline constexpr int kFirstBadRow = 256;
/// One of a long prefill's queries that no sample holds.
inline constexpr int64_t kLoneToken = 333;

struct Stage {
  const attndiff_call* call;
  const std::string& does;

  const attndiff_tensor* find(const char* name) const { return attndiff_find_tensor(call, name); }
  int64_t size(const char* name, int dimension) const { return find(name)->shape[dimension]; }

  template <typename T>
  T* row(const char* name, int64_t index) const {
    return static_cast<T*>(find(name)->data) + index * find(name)->strides[0];
  }

  /// The value of each e4m3 byte.
  std::vector<double> fp8(const char* fnuz_flag) const {
    const bool fnuz =
        attndiff_integer(call, fnuz_flag, 0) != 0 && does != "ignores-" + std::string(fnuz_flag);
    std::vector<double> values(256);
    for (int code = 0; code < 256; ++code) {
      const int exponent = code >> 3 & 15;
      const double fraction = (code & 7) / 8.0 + (exponent > 0 ? 1 : 0);
      values[code] =
          std::ldexp(code < 128 ? fraction : -fraction, std::max(exponent, 1) - (fnuz ? 8 : 7));
      if (fnuz ? code == 128 : (code & 127) == 127) values[code] = NAN;
    }
    return values;
  }
};

inline float float_at(const uint8_t* bytes) {
  float value = 0;
  memcpy(&value, bytes, sizeof value);
  return value;
}

struct IndexKey {
  const uint8_t* codes;
  float scale;
};

inline IndexKey index_key(const Stage& s, int64_t token, int64_t row) {
  if (s.find("k") != nullptr) {
    const int64_t slot = *s.row<int32_t>("row_starts", token) + row;
    return {s.row<uint8_t>("k", slot), *s.row<float>("k_scale", slot)};
  }
  const int64_t size = s.size("k_cache", 1);
  const int64_t dim = s.size("q", 2);
  const int32_t* table = s.row<int32_t>("page_table", *s.row<int32_t>("q_sequences", token));
  const uint8_t* page = s.row<uint8_t>("k_cache", table[row / size]);
  return {page + row % size * dim, float_at(page + size * dim + row % size * 4)};
}

inline void indexer(const Stage& s) {
  const std::vector<double> value = s.fp8("index_fnuz");
  const int64_t heads = s.size("q", 1);
  const int64_t dim = s.size("q", 2);
  const bool with_relu = s.does != "omits-relu";
  for (int64_t t = 0; t < s.size("q", 0); ++t) {
    const uint8_t* q = s.row<uint8_t>("q", t);
    const float* weights = s.row<float>("weights", t);
    float* logits = s.row<float>("logits", t);
    int32_t rows = *s.row<int32_t>("row_lens", t);
    if (s.does == "scores-first-rows") rows = std::min(rows, kFirstBadRow);
    for (int32_t row = 0; row < rows; ++row) {
      const IndexKey key = index_key(s, t, row);
      double sum = 0;
      for (int64_t h = 0; h < heads; ++h) {
        double dot = 0;
        for (int64_t c = 0; c < dim; ++c) dot += value[q[h * dim + c]] * value[key.codes[c]];
        sum += weights[h] * (with_relu ? std::max(dot, 0.0) : dot);
      }
      logits[row] = static_cast<float>(key.scale * sum);
    }
    if (s.does == "spoils-one-logit" && t == kLoneToken) logits[rows / 2] *= 1.001F;
  }
}

inline void top_k(const Stage& s) {
  const int64_t k = s.size("indices", 1);
  for (int64_t t = 0; t < s.size("logits", 0); ++t) {
    const float* logits = s.row<float>("logits", t);
    int64_t rows =
        s.does == "ignores-row-lens" ? s.size("logits", 1) : *s.row<int32_t>("row_lens", t);
    if (s.does == "selects-from-first-rows") rows = std::min<int64_t>(rows, kFirstBadRow);
    std::vector<int32_t> order(rows);
    std::iota(order.rbegin(), order.rend(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](int32_t a, int32_t b) { return logits[a] > logits[b]; });
    // The last choice gives way to the worst row that trails it by less than a given share.
    if (s.does.starts_with("trades-within-") && rows > k) {
      const double least =
          logits[order[k - 1]] - std::abs(logits[order[k - 1]]) * std::stod(s.does.substr(14));
      for (int64_t i = k; i < rows && logits[order[i]] > least; ++i) order[k - 1] = order[i];
    }
    order.resize(k, -1);
    if (s.does == "repeats-a-row") order[k - 1] = order[0];
    if (s.does == "chooses-too-few") order[0] = -1;
    // Any order will do, and padding may stand anywhere.
    std::reverse_copy(order.begin(), order.end(), s.row<int32_t>("indices", t));
  }
}

inline std::vector<double> read_record(const Stage& s, const char* cache,
                                       const std::vector<double>& value, int32_t slot) {
  const bool v4 = s.size(cache, 2) == 584;
  const int64_t size = s.size(cache, 1);
  const uint8_t* page = s.row<uint8_t>(cache, slot / size);
  const uint8_t* record = page + slot % size * (v4 ? 576 : 656);
  const bool one_scale = s.does == "reads-one-scale";
  std::vector<double> key;
  for (int64_t c = 0; c < (v4 ? 448 : 512); ++c) {
    const int64_t block = one_scale ? 0 : c / (v4 ? 64 : 128);
    key.push_back(value[record[c]] *
                  (v4 ? std::ldexp(1, page[576 * size + slot % size * 8 + block] - 127)
                      : float_at(record + 512 + 4 * block)));
  }
  for (int64_t c = 0; c < 64; ++c) {
    const uint8_t* half = record + (v4 ? 448 : 528) + 2 * c;
    const uint8_t widened[] = {0, 0, half[0], half[1]};
    key.push_back(float_at(widened));
  }
  return key;
}

inline std::vector<std::vector<double>> read_keys(const Stage& s, int64_t token) {
  std::vector<std::vector<double>> keys;
  const auto read = [&](const char* list, const char* cache, const char* fnuz_flag) {
    if (s.find(list) == nullptr) return;
    const std::vector<double> value = s.fp8(fnuz_flag);
    for (int64_t i = 0; i < s.size(list, 1); ++i) {
      const int32_t slot = s.row<int32_t>(list, token)[i];
      if (slot >= 0 || s.does == "reads-padding")
        keys.push_back(read_record(s, cache, value, std::max(slot, 0)));
    }
  };
  read("window_indices", "window_cache", "window_fnuz");
  read("indices", "cache", "cache_fnuz");
  if (s.does == "loses-a-key" || (s.does == "loses-a-key-once" && token == kLoneToken))
    keys.pop_back();
  return keys;
}

/// In fp32 only.
inline void sparse_attention(const Stage& s) {
  const int64_t dim = s.size("q", 2);
  for (int64_t t = 0; t < s.size("q", 0); ++t) {
    const std::vector<std::vector<double>> keys = read_keys(s, t);
    for (int64_t h = 0; h < s.size("q", 1); ++h) {
      const float* q = s.row<float>("q", t) + h * dim;
      const bool has_sink = s.find("sinks") != nullptr && s.does != "ignores-sinks";
      // No score of any input is so far from 0 that fp64's exponential loses it.
      double total = has_sink ? std::exp(double{*s.row<float>("sinks", h)}) : 0;
      std::vector<double> sum(512);
      for (const std::vector<double>& key : keys) {
        const double weight = std::exp(attndiff_real(s.call, "scale", 0) *
                                       std::inner_product(key.begin(), key.end(), q, 0.0));
        total += weight;
        for (size_t c = 0; c < sum.size(); ++c) sum[c] += weight * key[c];
      }
      float* out = s.row<float>("out", t) + h * 512;
      for (const double channel : sum) *out++ = total > 0 ? static_cast<float>(channel / total) : 0;
      if (s.does == "weighs-slot-0-by-zero")
        out[-1] += static_cast<float>(0 * read_record(s, "cache", s.fp8("cache_fnuz"), 0)[0]);
      if (s.find("lse") == nullptr) continue;
      const double slip = s.does == "spoils-one-lse" && t == kLoneToken ? 0.01 : 0;
      s.row<float>("lse", t)[h] = static_cast<float>(std::log(total) + slip);
    }
  }
}

}  // namespace plain
