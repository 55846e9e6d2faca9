#include "tests/kernels/scenario.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <sstream>

#include "numeric/hash.hpp"

namespace attndiff::testing {
namespace {

std::vector<double> rows_of(const Scenario& s, Operand operand, int64_t sequence, int64_t head,
                            int64_t length) {
  std::vector<double> rows;
  for (int64_t token = 0; token < length; ++token) {
    for (int64_t c = 0; c < s.head_dim; ++c)
      rows.push_back(s.value(operand, sequence, head, token, c));
  }
  return rows;
}

void naive_row(const Scenario& s, int64_t position, double sink, const double* q,
               const std::vector<double>& k, const std::vector<double>& v, double* out) {
  const int64_t d = s.head_dim;
  double total = s.sinks ? std::exp(sink) : 0;
  for (int64_t j = 0; j < std::ssize(k) / d; ++j) {
    if ((s.causal && j > position) || (s.window && j <= position - *s.window)) continue;
    double dot = 0;
    for (int64_t c = 0; c < d; ++c) dot += q[c] * k[j * d + c];
    const double weight = std::exp(dot * s.scale());
    total += weight;
    for (int64_t c = 0; c < d; ++c) out[c] += weight * v[j * d + c];
  }
  for (int64_t c = 0; total > 0 && c < d; ++c) out[c] /= total;
}

}  // namespace

float Scenario::scale() const {
  const auto d = static_cast<float>(head_dim);
  return inputs == Inputs::level ? 2.9F / d : 1 / std::sqrt(d);
}

float Scenario::sink(int64_t head) const {
  return static_cast<float>(head % 4) * 2.5F - 1;
}

float Scenario::value(Operand operand, int64_t sequence, int64_t head, int64_t token,
                      int64_t channel) const {
  const uint64_t bits = hash_of(1, operand, sequence, head, token, channel);
  const float uniform = static_cast<float>(bits % 129) / 32 - 2;
  if (inputs == Inputs::level) {
    return operand == Operand::q ? -103 : operand == Operand::k ? 1 : static_cast<float>(bits % 8);
  }
  if (inputs == Inputs::rising && channel == 0 && operand != Operand::v) {
    return operand == Operand::q ? 1 : static_cast<float>(token % 256);
  }
  return inputs == Inputs::offset && operand == Operand::v ? uniform + 3 : uniform;
}

std::string Scenario::text() const {
  std::ostringstream out;
  for (size_t i = 0; i < std::min<size_t>(sequences.size(), 4); ++i) {
    out << sequences[i].q << "x" << sequences[i].kv << " ";
  }
  out << "heads=" << heads << "/" << kv_heads << " d=" << head_dim
      << " format=" << static_cast<int>(format) << " causal=" << causal
      << " window=" << window.value_or(-1) << " sinks=" << sinks
      << " splits=" << splits.value_or(-1) << " layout=" << static_cast<int>(layout)
      << " strides=" << static_cast<int>(strides) << " page=" << page_size
      << " inputs=" << static_cast<int>(inputs);
  return out.str();
}

Scenario mixed_scenario(uint64_t index) {
  uint64_t draws = 0;
  const auto pick = [&]<typename T>(std::initializer_list<T> values) {
    return values.begin()[hash_of(2, index, draws++) % values.size()];
  };
  Scenario s;
  s.layout = static_cast<Layout>(index % 5);
  for (int count = pick({1, 2, 3}); count > 0; --count) {
    const int kv = pick({1, 2, 15, 16, 17, 31, 32, 33, 64, 65, 130, 300});
    const Lengths fresh{pick({1, 1, 3, 33, 70, std::min(kv, 130)}), kv};
    s.sequences.push_back(s.layout == Layout::dense && !s.sequences.empty() ? s.sequences[0]
                                                                            : fresh);
  }
  s.kv_heads = pick({1, 2});
  s.heads = s.kv_heads * pick({1, 2, 3});
  s.head_dim = pick({1, 7, 32, 33, 64, 80, 96, 128, 130, 256});
  s.format = pick({Format::fp32, Format::fp16, Format::bf16});
  s.causal = pick({true, true, false});
  if (pick({true, false})) s.window = pick({1, 2, 32, 45, 1000});
  s.sinks = pick({true, false});
  if (pick({true, true, false})) s.splits = pick({1, 2, 7, 40});
  s.strides = pick({Strides::head_major, Strides::token_major, Strides::scattered});
  s.page_size = pick({1, 3, 16, 256});
  s.inputs = pick({Inputs::uniform, Inputs::offset, Inputs::rising});
  if (s.inputs == Inputs::rising && s.head_dim < 32) s.inputs = Inputs::uniform;
  return s;
}

std::vector<double> naive_attention(const Scenario& s) {
  std::vector<double> out;
  for (int64_t b = 0; b < std::ssize(s.sequences); ++b) {
    const auto [q_len, kv_len] = s.sequences[b];
    const int64_t start = std::ssize(out);
    out.resize(start + q_len * s.heads * s.head_dim);
    for (int64_t head = 0; head < s.heads; ++head) {
      const int64_t kv_head = head * s.kv_heads / s.heads;
      const auto q = rows_of(s, Operand::q, b, head, q_len);
      const auto k = rows_of(s, Operand::k, b, kv_head, kv_len);
      const auto v = rows_of(s, Operand::v, b, kv_head, kv_len);
      for (int64_t i = 0; i < q_len; ++i) {
        naive_row(s, i + kv_len - q_len, s.sink(head), &q[i * s.head_dim], k, v,
                  &out[start + (i * s.heads + head) * s.head_dim]);
      }
    }
  }
  return out;
}

double error_ratio(const Scenario& s, const std::vector<float>& output) {
  const std::vector<double> truth = naive_attention(s);
  if (truth.size() != output.size()) return INFINITY;
  // Scores reach 50 on rising inputs, and their rounding errors become the weights'.
  const double arithmetic = s.inputs == Inputs::rising ? 5e-5 : 5e-6;
  double worst = 0;
  for (int64_t row = 0; row < std::ssize(truth); row += s.head_dim) {
    double error = 0;
    double size = 0;
    for (int64_t i = row; i < row + s.head_dim; ++i) {
      error += (output[i] - truth[i]) * (output[i] - truth[i]);
      size += truth[i] * truth[i];
    }
    if (std::isnan(error)) return INFINITY;
    const double allowed = (unit_roundoff(s.format) + arithmetic) * std::sqrt(size) +
                           arithmetic * std::sqrt(s.head_dim) / 4;
    worst = std::max(worst, std::sqrt(error) / allowed);
  }
  return worst;
}

}  // namespace attndiff::testing
