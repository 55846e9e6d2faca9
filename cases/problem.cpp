#include "cases/problem.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cases/inputs/generate.hpp"
#include "numeric/hash.hpp"

namespace attndiff {
namespace {

/// The middle sequence is the longest, so that neither end of the batch can stand in for it. The
/// others keep a hashed share of its length, and so grow with it during a bisection.
std::vector<SequenceLengths> sequence_lengths(const Case& c) {
  std::vector<SequenceLengths> sequences(c.batch, {query_length(c), c.kv_len});
  if (!is_ragged(c)) return sequences;
  for (int64_t i = 0; i < c.batch; ++i) {
    if (i == c.batch / 2) continue;
    const uint64_t bits = hash_of(c.seed, Stream::lengths, i);
    const auto share_of = [](int64_t length, uint64_t share) {
      return 1 + (length - 1) * static_cast<int64_t>(share & 0xFFFF) / 0x10000;
    };
    sequences[i].kv = share_of(c.kv_len, bits);
    if (c.q_len == kUnset) {
      sequences[i].q = sequences[i].kv;
    } else {
      sequences[i].q = std::min(share_of(c.q_len, bits >> 16), sequences[i].kv);
    }
  }
  return sequences;
}

/// The least power of two whose product with `per_unit` reaches `target`. Five times the cap is
/// still finite in fp16.
float gain_reaching(double target, double per_unit) {
  float gain = 0x1p-14F;
  while (gain * per_unit < target && gain < 0x1p13F) gain *= 2;
  return gain;
}

float query_gain(Generator generator, double scale, int64_t head_dim) {
  const auto paired_channels = static_cast<double>(head_dim - head_dim % 2);
  if (is_telescope(generator)) return gain_reaching(64, scale * paired_channels);
  if (generator == Generator::needle) return gain_reaching(32, scale * paired_channels);
  return generator == Generator::ramp ? gain_reaching(4, scale) : 1;
}

/// No one value takes a real share of both short and long rows, so the heads take turns. Values
/// are exact in bf16, which is how models store them.
std::vector<float> sized_sinks(const Problem& problem) {
  const int64_t longest = problem.longest().kv;
  const int64_t keys = problem.mask.window > 0 ? std::min(longest, problem.mask.window) : longest;
  const double cycle[] = {std::round(8 * std::log(static_cast<double>(keys) / 2)) / 8, 9, 4, 0};
  const double typical_score = is_telescope(problem.inputs.generator)
                                   ? problem.scale * telescope_dot(problem.inputs, true)
                                   : 0;
  std::vector<float> sinks(problem.heads);
  for (int64_t head = 0; head < problem.heads; ++head) {
    sinks[head] = to_float(from_float<Bf16>(static_cast<float>(cycle[head % 4] + typical_score)));
  }
  return sinks;
}

/// Sum of clamp(x, 0, cap) over x = 1..n.
double clamped_sum(int64_t n, int64_t cap) {
  const auto rising = static_cast<double>(std::clamp<int64_t>(n, 0, cap));
  return rising * (rising + 1) / 2 + static_cast<double>(std::max<int64_t>(n - cap, 0)) * rising;
}

}  // namespace

int64_t Problem::row_count() const {
  int64_t queries = 0;
  for (const SequenceLengths& lengths : sequences) queries += lengths.q;
  return queries * heads;
}

SequenceLengths Problem::longest() const {
  return {std::ranges::max(sequences, {}, &SequenceLengths::q).q,
          std::ranges::max(sequences, {}, &SequenceLengths::kv).kv};
}

double Problem::visible_pairs() const {
  double pairs = 0;
  for (const auto [q, kv] : sequences) {
    const auto before = [&, q = q, kv = kv](int64_t shift) {
      return clamped_sum(kv - shift, kv) - clamped_sum(kv - q - shift, kv);
    };
    pairs += mask.causal ? before(0) : static_cast<double>(q) * static_cast<double>(kv);
    if (mask.window > 0) pairs -= before(mask.window);
  }
  return pairs * static_cast<double>(heads);
}

std::vector<Problem> problems_of(const Case& c) {
  Problem problem;
  problem.sequences = sequence_lengths(c);
  problem.heads = c.heads;
  problem.kv_heads = kv_head_count(c);
  problem.head_dim = c.head_dim;
  problem.dtype = static_cast<Format>(c.dtype);
  problem.mask = {c.causal != 0, c.window};
  problem.scale = c.scale == kUnset ? 1 / std::sqrt(static_cast<double>(c.head_dim))
                                    : std::bit_cast<double>(c.scale);
  const auto generator = static_cast<Generator>(c.inputs);
  problem.inputs = {.generator = generator,
                    .seed = static_cast<uint64_t>(c.seed),
                    .head_dim = static_cast<int32_t>(c.head_dim),
                    .group = static_cast<int32_t>(problem.group()),
                    .mask = problem.mask,
                    .gain = query_gain(generator, problem.scale, c.head_dim),
                    .seek_other_class = false};
  if (c.sinks != 0) problem.sinks = sized_sinks(problem);

  std::vector<Problem> problems = {problem};
  const auto reads_alone = [&](SequenceLengths lengths) {
    return lengths.q * problem.group() == 1;
  };
  if (is_telescope(generator) && std::ranges::any_of(problem.sequences, reads_alone)) {
    problem.inputs.seek_other_class = true;
    problems.push_back(problem);
  }
  return problems;
}

void read_input(const Problem& problem, Role role, int64_t sequence, int64_t head, int64_t position,
                double* out) {
  const Token token{role, sequence, head, position, problem.sequences[sequence]};
  const int32_t head_dim = problem.inputs.head_dim;
  with_element_type(problem.dtype, [&]<typename T>(T) {
    generate_row(problem.inputs, token, [&](auto value_at) {
      for (int32_t c = 0; c < head_dim; ++c) out[c] = to_float(from_float<T>(value_at(c)));
    });
  });
}

}  // namespace attndiff
