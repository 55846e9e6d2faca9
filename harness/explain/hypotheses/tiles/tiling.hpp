#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "cases/problem.hpp"

namespace attndiff::explain {

/// How a flash kernel may cut up its work. A tile of queries visits every tile of keys that any of
/// its rows sees.
struct Tiling {
  /// In place of a number of queries: no tile is skipped.
  static constexpr int64_t kAllQueries = int64_t{1} << 30;

  int64_t keys;
  int64_t queries;

  int64_t first_query(const RowId& row) const { return row.query / queries * queries; }
  int64_t rounded_up(int64_t key) const { return (key + keys - 1) / keys * keys; }

  /// The keys that the row visits, in whole tiles, so perhaps past the sequence's end.
  KeyRange visited(const Problem& problem, const RowId& row) const {
    const SequenceLengths lengths = problem.sequences[row.sequence];
    if (queries == kAllQueries) return {0, rounded_up(lengths.kv)};
    const int64_t first = visible_keys(problem.mask, lengths, first_query(row)).first;
    const int64_t end =
        visible_keys(problem.mask, lengths, std::min(first_query(row) + queries, lengths.q) - 1)
            .end;
    return end > first ? KeyRange{first / keys * keys, rounded_up(end)} : KeyRange{0, 0};
  }

  /// One of `splits` even shares of those tiles.
  KeyRange share(KeyRange all, int64_t split, int64_t splits) const {
    const auto cut = [&](int64_t part) {
      return all.first + all.count() / keys * part / splits * keys;
    };
    return {cut(split), cut(split + 1)};
  }

  std::string text() const {
    return " (tiles of " + std::to_string(keys) + " keys" +
           (queries == kAllQueries ? "" : " by " + std::to_string(queries) + " queries") + " fit)";
  }
};

inline std::vector<Tiling> common_tilings() {
  std::vector<Tiling> tilings;
  for (const int64_t keys : {64, 128, 32, 16, 256, 512}) {
    for (const int64_t queries :
         {Tiling::kAllQueries, int64_t{16}, int64_t{32}, int64_t{64}, int64_t{128}})
      tilings.push_back({keys, queries});
  }
  return tilings;
}

}  // namespace attndiff::explain
