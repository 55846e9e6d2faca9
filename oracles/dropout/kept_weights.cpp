#include "oracles/dropout/kept_weights.hpp"

#include <cstring>
#include <memory>
#include <stdexcept>

namespace attndiff {

KeptWeights::KeptWeights(const Problem& problem)
    : sequences_(std::ssize(problem.sequences)),
      heads_(problem.heads),
      longest_(problem.longest()),
      words_in_row_((longest_.kv + kKeysInWord - 1) / kKeysInWord),
      words_(first_word({sequences_, 0, 0})) {}

std::span<const KeptWeights::Word> KeptWeights::words_of(const RowId& row) const {
  const auto is_below = [](int64_t index, int64_t end) { return index >= 0 && index < end; };
  if (!is_below(row.sequence, sequences_) || !is_below(row.head, heads_) ||
      !is_below(row.query, longest_.q))
    return {};
  return std::span(words_).subspan(first_word(row), words_in_row_);
}

KeptWeights::Word keys_from(std::span<const KeptWeights::Word> row, int64_t first) {
  using Word = KeptWeights::Word;
  constexpr int64_t kKeys = KeptWeights::kKeysInWord;
  const auto at = [&](int64_t i) { return i >= 0 && i < std::ssize(row) ? row[i] : Word{}; };
  const int64_t offset = first & (kKeys - 1);
  const Word low = at((first - offset) / kKeys);
  if (offset == 0) return low;
  const Word high = at((first - offset) / kKeys + 1);
  return {low.read >> offset | high.read << (kKeys - offset),
          low.kept >> offset | high.kept << (kKeys - offset)};
}

// The gain, and then the kept bits of each word.
std::vector<uint8_t> KeptWeights::packed(double gain) const {
  std::vector<uint8_t> bytes(sizeof gain + words_.size() * sizeof(uint64_t));
  std::memcpy(bytes.data(), &gain, sizeof gain);
  for (size_t i = 0; i < words_.size(); ++i)
    std::memcpy(&bytes[sizeof gain + i * sizeof(uint64_t)], &words_[i].kept, sizeof(uint64_t));
  return bytes;
}

InputSource inputs_under(const Problem& problem, std::span<const uint8_t> packed) {
  InputSource source = generated_inputs(problem);
  if (packed.empty()) return source;
  const auto mask = std::make_shared<KeptWeights>(problem);
  double gain = 0;
  if (packed.size() != sizeof gain + mask->words_.size() * sizeof(uint64_t))
    throw std::runtime_error("a worker sent back a dropout mask of the wrong size");
  std::memcpy(&gain, packed.data(), sizeof gain);
  for (size_t i = 0; i < mask->words_.size(); ++i) {
    std::memcpy(&mask->words_[i].kept, &packed[sizeof gain + i * sizeof(uint64_t)],
                sizeof(uint64_t));
  }
  source.drop = [mask, gain](const RowId& row, KeyRange keys, double* weights) {
    const std::span<const KeptWeights::Word> words = mask->words_of(row);
    for (int64_t key = keys.first; key < keys.end; ++key) {
      const uint64_t kept = words[key / KeptWeights::kKeysInWord].kept;
      weights[key - keys.first] *= (kept >> key % KeptWeights::kKeysInWord & 1) != 0 ? gain : 0;
    }
  };
  return source;
}

}  // namespace attndiff
