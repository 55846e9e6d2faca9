#include "cases/sparse/indexer_inputs.hpp"

#include "cases/inputs/normal.hpp"
#include "numeric/byte_formats.hpp"

namespace attndiff {
namespace {

constexpr int32_t kGroups = 4;

/// Stretches normal values, which stay under 3.5, over all the codes that engines use: up to 448,
/// or to 224 in FNUZ.
float code_gain(Format format) {
  return format == Format::e4m3 ? 128 : 64;
}

uint64_t query_key(const SparseProblem& problem, const SparseQuery& query, SparseStream stream) {
  return hash_of(problem.seed, stream, query.sequence, query.index);
}

int32_t group_of(const SparseProblem& problem, const SparseQuery& query) {
  return static_cast<int32_t>(query_key(problem, query, SparseStream::index_query) % kGroups);
}

/// A telescope head's multiple of the sign vector, and its weight. ReLU must silence the heads that
/// point away, whose weights are of either sign. The first head never does.
struct TelescopeHead {
  TelescopeHead(const SparseProblem& problem, const SparseQuery& query, int32_t head) {
    const uint32_t bits =
        hash_channel(query_key(problem, query, SparseStream::index_weights), head);
    const bool away = head > 0 && (bits & 1) != 0;
    multiple = static_cast<float>(1 + (bits >> 1 & 3)) * (away ? -1.0F : 1.0F);
    weight = static_cast<float>(1 + (bits >> 3 & 3)) *
             (away && (bits >> 5 & 3) == 0 ? -0x1p-6F : 0x1p-6F);
  }

  float multiple;
  float weight;
};

uint64_t run_key(uint64_t seed, int64_t sequence, int64_t row) {
  return hash_of(seed, SparseStream::index_scale, sequence, row / kTelescopeRun);
}

/// From 1 to 7.
float telescope_multiple(uint64_t run, int32_t group) {
  return static_cast<float>(1 + hash_channel(run, group) % 7);
}

/// The reciprocal of a uniform number, so that the nth best run leads the next by about 1/n at any
/// length. It rises a little along the run, so that no two rows have the same logit.
float telescope_scale(uint64_t run, int64_t row) {
  return static_cast<float>((1 << 14) + row % kTelescopeRun) / static_cast<float>(1 + (run >> 44));
}

}  // namespace

IndexQuery index_query(const SparseProblem& problem, const SparseQuery& query) {
  const auto dim = static_cast<int32_t>(problem.index_dim);
  const Format format = problem.index_format;
  IndexQuery made{std::vector<uint8_t>(problem.index_heads * dim),
                  std::vector<float>(problem.index_heads)};
  const uint64_t values = query_key(problem, query, SparseStream::index_query);
  const uint64_t signs = hash_of(problem.seed, SparseStream::index_signs);
  for (int32_t head = 0; head < problem.index_heads; ++head) {
    uint8_t* codes = &made.codes[int64_t{head} * dim];
    if (is_telescope(problem.generator)) {
      const TelescopeHead shape(problem, query, head);
      for (int32_t c = group_of(problem, query); c < dim; c += kGroups)
        codes[c] = encode_byte(format, shape.multiple * hashed_sign(signs, c));
      made.weights[head] = shape.weight;
    } else {
      for (int32_t c = 0; c < dim; ++c)
        codes[c] = encode_byte(format, code_gain(format) * normal_value(values, head * dim + c));
      made.weights[head] =
          normal_value(query_key(problem, query, SparseStream::index_weights), head) * 0x1p-6F /
          code_gain(format);
    }
  }
  return made;
}

float index_key(const SparseProblem& problem, int64_t sequence, int64_t row, uint8_t* codes) {
  const auto dim = static_cast<int32_t>(problem.index_dim);
  const Format format = problem.index_format;
  if (is_telescope(problem.generator)) {
    const uint64_t run = run_key(problem.seed, sequence, row);
    const uint64_t signs = hash_of(problem.seed, SparseStream::index_signs);
    for (int32_t c = 0; c < dim; ++c)
      codes[c] = encode_byte(format, telescope_multiple(run, c % kGroups) * hashed_sign(signs, c));
    return telescope_scale(run, row);
  }
  const uint64_t values = hash_of(problem.seed, SparseStream::index_key, sequence, row);
  for (int32_t c = 0; c < dim; ++c)
    codes[c] = encode_byte(format, code_gain(format) * normal_value(values, c));
  return hashed_mantissa(mix64(values)) / code_gain(format);
}

TelescopeLogits::TelescopeLogits(const SparseProblem& problem, const SparseQuery& query)
    : seed_(problem.seed), sequence_(query.sequence), group_(group_of(problem, query)) {
  const int64_t channels = problem.index_dim / kGroups;
  for (int32_t head = 0; head < problem.index_heads; ++head) {
    const TelescopeHead shape(problem, query, head);
    if (shape.multiple > 0)
      factor_ += static_cast<double>(channels) * shape.multiple * shape.weight;
  }
}

double TelescopeLogits::at(int64_t row) const {
  const uint64_t run = run_key(seed_, sequence_, row);
  return factor_ * telescope_multiple(run, group_) * telescope_scale(run, row);
}

}  // namespace attndiff
