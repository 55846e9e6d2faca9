#pragma once

#include <span>
#include <vector>

#include "oracles/softmax/eigen_oracle.hpp"

namespace attndiff {

/// A dropout mask, as far as it has been read. It has a bit for each key of each row, with room for
/// the problem's longest sequence in all.
class KeptWeights {
 public:
  static constexpr int64_t kKeysInWord = 64;

  struct Word {
    uint64_t read = 0;
    uint64_t kept = 0;  // of those
  };

  explicit KeptWeights(const Problem& problem);

  /// Queries and keys are those of the longest sequence.
  int64_t sequences() const { return sequences_; }
  int64_t heads() const { return heads_; }
  int64_t queries() const { return longest_.q; }
  int64_t keys() const { return longest_.kv; }

  /// Empty for a row that lies outside.
  std::span<const Word> words_of(const RowId& row) const;

  void note(const RowId& row, int64_t key, bool is_kept) {
    Word& word = words_[first_word(row) + key / kKeysInWord];
    word.read |= uint64_t{1} << key % kKeysInWord;
    word.kept |= uint64_t{is_kept} << key % kKeysInWord;
  }

  /// For inputs_under(). Kept weights are multiplied by `gain`.
  std::vector<uint8_t> packed(double gain) const;

  template <typename Visit>
  void for_each_row(const Visit& visit) const {
    for (int64_t sequence = 0; sequence < sequences_; ++sequence) {
      for (int64_t head = 0; head < heads_; ++head) {
        for (int64_t query = 0; query < longest_.q; ++query) visit(RowId{sequence, head, query});
      }
    }
  }

 private:
  friend InputSource inputs_under(const Problem& problem, std::span<const uint8_t> packed);

  int64_t first_word(const RowId& row) const {
    return ((row.sequence * heads_ + row.head) * longest_.q + row.query) * words_in_row_;
  }

  int64_t sequences_;
  int64_t heads_;
  SequenceLengths longest_;
  int64_t words_in_row_;
  std::vector<Word> words_;
};

/// The 64 keys from `first`, which may lie outside the row.
KeptWeights::Word keys_from(std::span<const KeptWeights::Word> row, int64_t first);

/// generated_inputs(), under a packed mask of the same problem. An empty one drops nothing. Throws
/// std::runtime_error for one of another size.
InputSource inputs_under(const Problem& problem, std::span<const uint8_t> packed);

}  // namespace attndiff
