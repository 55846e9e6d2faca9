// Queries and fp8_ds_mla records. Under telescope inputs a key's class is in its RoPE channels, its
// telescoping value is in the latent ones, and a query is zero on those.
#pragma once

#include <array>

#include "cases/sparse/sparse_problem.hpp"

namespace attndiff {

enum class Cache { selected, window };

/// A row of the cache that rows are selected from, or a position in the window's.
struct CacheRow {
  Cache cache;
  int64_t sequence;
  int64_t row;

  /// Its position in the one sequence that the shared generators see. With one sign vector for all,
  /// a telescope key from the wrong cache, the wrong sequence or filler has its full weight.
  int64_t position() const { return ((2 * sequence + static_cast<int64_t>(cache)) << 32) + row; }
};

/// The keys of a query's one softmax: the rows in its list, less the padding, and then its window.
std::vector<CacheRow> keys_read(const SparseProblem& problem, const SparseQuery& query,
                                std::span<const int32_t> list);

/// A query's position in the generators' one sequence.
inline int64_t generator_position(const SparseQuery& query) {
  return (query.sequence << 32) + query.index;
}

/// Writes key_channels() values, not yet rounded to the dtype.
void mla_query(const SparseProblem& problem, const SparseQuery& query, int64_t head, float* values);

/// V4's scales are powers of two, and so are a telescope's. The others have a full mantissa.
class MlaRecord {
 public:
  MlaRecord(const SparseProblem& problem, const CacheRow& row);

  /// Writes the first `channels` of the key. The value is its first 512.
  void decode(int32_t channels, double* values) const;
  /// The fp8 byte of a latent channel.
  uint8_t code(int32_t channel) const { return codes_[channel]; }
  void store(uint8_t* page, int64_t page_size, int64_t slot) const;

  static int64_t record_bytes(Record record) { return record == Record::v4 ? 584 : 656; }
  /// V4's pages are padded to a multiple of 576 bytes.
  static int64_t page_bytes(Record record, int64_t page_size);

 private:
  int32_t block_channels() const { return record_ == Record::v4 ? 64 : 128; }

  Record record_;
  Format format_;
  int32_t latent_;
  std::array<uint8_t, 512> codes_{};
  std::array<float, 7> scales_{};
  std::array<Bf16, SparseProblem::kRopeChannels> rope_{};
};

}  // namespace attndiff
