#include "cases/sequence_lengths.hpp"

#include <algorithm>

namespace attndiff {
namespace {

int64_t share_of(int64_t length, uint64_t bits) {
  return 1 + (length - 1) * static_cast<int64_t>(bits & 0xFFFF) / 0x10000;
}

/// `turn` counts the sequences other than the longest.
SequenceLengths shorter_sequence(const Case& c, uint64_t bits, int64_t turn) {
  const int64_t kv = share_of(c.kv_len, bits);
  const int64_t chunk = std::min(share_of(query_length(c), bits >> 16), kv);
  const int64_t q = c.q_len == kUnset ? kv : chunk;
  if (lengths_of(c) == Lengths::mixed) {
    const SequenceLengths kinds[] = {{1, kv}, {chunk, chunk}, {chunk, kv}};
    return kinds[turn % 3];
  }
  if (lengths_of(c) == Lengths::with_empty) {
    const SequenceLengths kinds[] = {{0, 0}, {q, 0}, {0, kv}, {q, kv}};
    return kinds[turn % 4];
  }
  return {q, kv};
}

}  // namespace

std::vector<SequenceLengths> sequence_lengths(const Case& c) {
  std::vector<SequenceLengths> sequences(c.batch, {query_length(c), c.kv_len});
  if (lengths_of(c) == Lengths::equal) return sequences;
  int64_t turn = 0;
  for (int64_t i = 0; i < c.batch; ++i) {
    if (i != c.batch / 2)
      sequences[i] = shorter_sequence(c, hash_of(c.seed, Stream::lengths, i), turn++);
  }
  return sequences;
}

}  // namespace attndiff
