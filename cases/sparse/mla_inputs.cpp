#include "cases/sparse/mla_inputs.hpp"

#include <algorithm>
#include <cstring>

#include "cases/inputs/normal.hpp"
#include "cases/inputs/telescope.hpp"
#include "numeric/byte_formats.hpp"

namespace attndiff {
namespace {

constexpr int32_t kRope = SparseProblem::kRopeChannels;
constexpr int64_t kV4DataBytes = 576;

/// Role::v is a key's latent part, and Role::k its RoPE part.
template <typename Emit>
void generate(const SparseProblem& problem, Role role, int64_t head, int64_t position, Emit emit) {
  const Token token{role, 0, head, position, {}};
  if (is_telescope(problem.generator)) return telescope_row(problem.mla, token, emit);
  normal_row(problem.mla, token, emit);
}

/// The scale that takes the generator's largest value nearest to the largest code that engines use:
/// 448, or 224 in FNUZ.
float least_scale(Generator generator, Format format) {
  return (is_telescope(generator) ? 8 : 0x1p-7F) * (format == Format::e4m3 ? 1.0F : 2.0F);
}

}  // namespace

std::vector<CacheRow> keys_read(const SparseProblem& problem, const SparseQuery& query,
                                std::span<const int32_t> list) {
  std::vector<CacheRow> keys;
  for (const int32_t row : list) {
    if (row >= 0) keys.push_back({Cache::selected, query.sequence, row});
  }
  const KeyRange window = problem.window_of(query);
  for (int64_t position = window.first; position < window.end; ++position)
    keys.push_back({Cache::window, query.sequence, position});
  return keys;
}

void mla_query(const SparseProblem& problem, const SparseQuery& query, int64_t head,
               float* values) {
  const int32_t zeros = is_telescope(problem.generator) ? problem.latent_channels() : 0;
  const int32_t others = problem.key_channels() - zeros;
  std::fill_n(values, zeros, 0.0F);
  generate(problem, Role::q, head, generator_position(query), [&](auto value_at) {
    for (int32_t c = 0; c < others; ++c) values[zeros + c] = value_at(c);
  });
}

MlaRecord::MlaRecord(const SparseProblem& problem, const CacheRow& row)
    : record_(problem.record),
      format_(row.cache == Cache::window ? problem.window_format : problem.cache_format),
      latent_(problem.latent_channels()) {
  // Scales differ from block to block, so that reading the wrong one shows.
  const uint64_t octaves = hash_of(problem.seed, SparseStream::record_scales, row.position());
  const int32_t width = block_channels();
  const Format format = format_;
  generate(problem, Role::v, 0, row.position(), [&](auto value_at) {
    for (int32_t block = 0; block < latent_ / width; ++block) {
      scales_[block] = least_scale(problem.generator, format) *
                       static_cast<float>(1 << (octaves >> 2 * block & 3));
      if (record_ == Record::v3_2 && !is_telescope(problem.generator))
        scales_[block] *= hashed_mantissa(hash_at(octaves, block)) / 2;
      const float inverse = 1 / scales_[block];
      for (int32_t c = block * width; c < (block + 1) * width; ++c)
        codes_[c] = encode_byte(format, value_at(c) * inverse);
    }
  });
  generate(problem, Role::k, 0, row.position(), [&](auto value_at) {
    for (int32_t c = 0; c < kRope; ++c) rope_[c] = from_float<Bf16>(value_at(c));
  });
}

void MlaRecord::decode(int32_t channels, double* values) const {
  for (int32_t block = 0, c = 0; c < latent_; ++block) {
    for (const int32_t end = c + block_channels(); c < end; ++c)
      values[c] = double{scales_[block]} * decode_byte(format_, codes_[c]);
  }
  for (int32_t c = latent_; c < channels; ++c) values[c] = to_float(rope_[c - latent_]);
}

void MlaRecord::store(uint8_t* page, int64_t page_size, int64_t slot) const {
  if (record_ == Record::v3_2) {
    uint8_t* record = page + slot * record_bytes(record_);
    std::memcpy(record, codes_.data(), 512);
    std::memcpy(record + 512, scales_.data(), 4 * sizeof(float));
    std::memcpy(record + 528, rope_.data(), sizeof rope_);
    return;
  }
  std::memcpy(page + slot * kV4DataBytes, codes_.data(), 448);
  std::memcpy(page + slot * kV4DataBytes + 448, rope_.data(), sizeof rope_);
  uint8_t* exponents = page + page_size * kV4DataBytes + slot * 8;
  for (const float scale : scales_) *exponents++ = static_cast<uint8_t>(bits_of(scale) >> 23);
  *exponents = 0;
}

int64_t MlaRecord::page_bytes(Record record, int64_t page_size) {
  const int64_t bytes = record_bytes(record) * page_size;
  return record == Record::v4 ? (bytes + kV4DataBytes - 1) / kV4DataBytes * kV4DataBytes : bytes;
}

}  // namespace attndiff
