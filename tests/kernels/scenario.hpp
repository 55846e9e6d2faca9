// A small attention problem and its answer, written without any of the kernels' code.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "numeric/formats.hpp"

namespace attndiff::testing {

enum class Layout { dense, right_padded, left_padded, packed, paged };
enum class Strides { head_major, token_major, scattered };
enum class Operand { q, k, v };

enum class Inputs {
  uniform,
  offset,  // v + 3, so that a biased sum shows
  level,   // every score is near -300 and equal; v is small integers
  rising,  // scores grow with the key
};

struct Lengths {
  int64_t q, kv;
};

struct Scenario {
  std::vector<Lengths> sequences;
  int64_t heads = 2;
  int64_t kv_heads = 1;
  int64_t head_dim = 32;
  Format format = Format::fp32;
  bool causal = true;
  std::optional<int64_t> window = {};
  bool sinks = false;
  std::optional<int64_t> splits = {};
  Layout layout = Layout::dense;
  Strides strides = Strides::head_major;
  int64_t page_size = 16;
  Inputs inputs = Inputs::uniform;

  float scale() const;
  float sink(int64_t head) const;
  /// Exact in every format.
  float value(Operand operand, int64_t sequence, int64_t head, int64_t token,
              int64_t channel) const;
  std::string text() const;
};

/// The same `index` always gives the same scenario. Together they mix every feature.
Scenario mixed_scenario(uint64_t index);

/// Outputs are [sequence, token, head, channel] with no padding.
std::vector<double> naive_attention(const Scenario& scenario);

/// The worst row's error, over what rounding the output and fp32 arithmetic explain. NaN is
/// infinite.
double error_ratio(const Scenario& scenario, const std::vector<float>& output);

}  // namespace attndiff::testing
