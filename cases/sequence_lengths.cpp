#include "cases/sequence_lengths.hpp"

#include <algorithm>
#include "cases/operator_type.hpp"
#include "cases/sequence_lists.hpp"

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
  if (c.sequences != SequenceList::none) return sequences_named(c.sequences);
  std::vector<SequenceLengths> sequences(c.batch, {query_length(c), c.kv_len});
  if (lengths_of(c) == Lengths::equal) return sequences;
  int64_t turn = 0;
  for (int64_t i = 0; i < c.batch; ++i) {
    if (i != c.batch / 2)
      sequences[i] = shorter_sequence(c, hash_of(c.seed, Stream::lengths, i), turn++);
  }
  return sequences;
}

int64_t longest_sequence(std::span<const SequenceLengths> sequences) {
  const auto rank = [](SequenceLengths lengths) { return std::pair(lengths.q > 0, lengths.kv); };
  const auto longest = std::ranges::max_element(sequences, {}, rank);
  const int64_t middle = std::ssize(sequences) / 2;
  return rank(sequences[middle]) == rank(*longest) ? middle : longest - sequences.begin();
}

std::vector<SequenceLengths> other_lengths(const Case& c, std::vector<SequenceLengths> sequences) {
  if (c.prefix_sharers == kUnset) {
    std::ranges::rotate(sequences, sequences.begin() + 1);
  } else {
    std::rotate(sequences.begin() + 1, sequences.begin() + c.prefix_sharers, sequences.end());
  }
  // A step may also bring a sequence's first tokens, or follow drafts that were rejected.
  if (operator_of(c).appends && lengths_of(c) == Lengths::ragged && c.batch > 3) {
    sequences.front().kv = std::min(sequences.front().kv, sequences.front().q);
    const auto [q, kv] = sequences[c.batch - 2];
    sequences.back() = {q, std::max(q, kv - 1)};
  }
  // Elsewhere a shape or a scalar states the longest length, or their sum.
  if (operator_of(c).reads_cache || (!is_padded(c) && c.layout != Layout::paged)) return sequences;
  int64_t turn = 0;
  for (auto& [q, kv] : sequences) {
    // Packed queries fill their tensor, so they keep their number.
    const bool is_prefill = q == kv && !c.packed_q;
    // A sequence that ended within the shared prefix would need a page of its own.
    const int64_t least = std::min(kv, std::max(c.shared_prefix, is_prefill ? 0 : q));
    kv = std::max(least, kv - (kv + 1) / (3 + turn++ % 2));
    if (is_prefill) q = kv;
  }
  return sequences;
}

}  // namespace attndiff
