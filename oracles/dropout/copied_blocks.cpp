#include "oracles/dropout/copied_blocks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <string_view>
#include <unordered_map>

namespace attndiff {
namespace {

constexpr int64_t kBlockQueries = 8;
constexpr int64_t kBlockKeys = 32;

/// The bits of the kept weights, by query.
using BlockBits = std::span<const uint32_t, kBlockQueries>;

struct BlockPlace {
  RowId row;
  int64_t key;

  bool overlaps(const BlockPlace& other) const {
    return row.sequence == other.row.sequence && row.head == other.row.head &&
           std::abs(row.query - other.row.query) < kBlockQueries &&
           std::abs(key - other.key) < kBlockKeys;
  }
  std::string text() const {
    return fmt::format("query {} and key {} in sequence {}, head {}", row.query, key, row.sequence,
                       row.head);
  }
};

/// Its bytes, as the key of a table.
std::string_view block_bytes(BlockBits bits) {
  return {reinterpret_cast<const char*>(bits.data()), bits.size_bytes()};
}

/// Minus the logarithm of its probability, at the honest rate that makes it likeliest.
double rarity_of(BlockBits bits, DropRates rates) {
  constexpr double kWeights = kBlockQueries * kBlockKeys;
  double kept = 0;
  for (const uint32_t row : bits) kept += std::popcount(row);
  const double rate = std::clamp(1 - kept / kWeights, rates.least, rates.most);
  const auto term = [](double count, double share) {
    return count > 0 ? -count * std::log(share) : 0;
  };
  return term(kept, 1 - rate) + term(kWeights - kept, rate);
}

/// Visits each block whose weights were all read, and whose first key is a multiple of `key_step`.
template <typename Visit>
void for_each_block(const KeptWeights& mask, int64_t key_step, const Visit& visit) {
  std::vector<uint32_t> column(mask.queries());
  mask.for_each_row([&](const RowId& head) {
    if (head.query > 0) return;
    for (int64_t key = 0; key + kBlockKeys <= mask.keys(); key += key_step) {
      int64_t whole_rows = 0;
      for (RowId row = head; row.query < mask.queries(); ++row.query) {
        const KeptWeights::Word word = keys_from(mask.words_of(row), key);
        column[row.query] = static_cast<uint32_t>(word.kept);
        whole_rows = std::countr_one(word.read) >= kBlockKeys ? whole_rows + 1 : 0;
        if (whole_rows < kBlockQueries) continue;
        const int64_t first = row.query + 1 - kBlockQueries;
        visit(BlockPlace{{row.sequence, row.head, first}, key},
              BlockBits(&column[first], kBlockQueries));
      }
    }
  });
}

}  // namespace

std::optional<CopiedBlock> find_copied_block(const KeptWeights& mask, DropRates rates) {
  const auto places = static_cast<double>(mask.sequences() * mask.heads()) *
                      static_cast<double>(mask.queries() * mask.keys());
  const double pairs = places * places / (kBlockQueries * kBlockKeys);
  const double least_rarity = std::log(pairs / kFalseAlarms);

  std::vector<std::pair<BlockPlace, std::string>> on_grid;
  for_each_block(mask, kBlockKeys, [&](const BlockPlace& place, BlockBits bits) {
    if (place.row.query % kBlockQueries == 0 && rarity_of(bits, rates) > least_rarity)
      on_grid.emplace_back(place, block_bytes(bits));
  });
  std::unordered_map<std::string_view, BlockPlace> sought;
  for (const auto& [place, bytes] : on_grid) sought.emplace(bytes, place);

  std::optional<CopiedBlock> copied;
  for_each_block(mask, 1, [&](const BlockPlace& place, BlockBits bits) {
    const auto found = copied ? sought.end() : sought.find(block_bytes(bits));
    if (found == sought.end() || found->second.overlaps(place)) return;
    copied = {found->second.row, place.row,
              fmt::format("its dropout mask has the same {} x {} block from {}, and from {}",
                          kBlockQueries, kBlockKeys, found->second.text(), place.text())};
  });
  return copied;
}

}  // namespace attndiff
