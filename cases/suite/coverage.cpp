#include "cases/suite/coverage.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "numeric/hash.hpp"

namespace attndiff {
namespace {

constexpr int kTriesForPair = 400;
constexpr int64_t kValuesTriedInDimension = 16;
/// A sample gives up after this many draws in a row that add nothing.
constexpr int kMostIdleDraws = 20'000;

Combination drawn(const std::vector<int64_t>& sizes, uint64_t key) {
  Combination combination(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i)
    combination[i] = static_cast<int64_t>(hash_at(key, i) % static_cast<uint64_t>(sizes[i]));
  return combination;
}

struct Choice {
  size_t dimension;
  int64_t value;
};

class PairwiseCover {
 public:
  PairwiseCover(const std::vector<int64_t>& sizes, uint64_t seed, const IsAllowed& is_allowed)
      : sizes_(sizes), seed_(seed), is_allowed_(is_allowed), covered_(sizes.size() * sizes.size()) {
    for (size_t a = 0; a < sizes.size(); ++a) {
      for (size_t b = a + 1; b < sizes.size(); ++b)
        covered_[a * sizes.size() + b].resize(sizes[a] * sizes[b]);
    }
  }

  void cover(Choice a, Choice b) {
    if (flag(a, b)) return;
    std::optional<Combination> combination = any_with(a, b);
    if (!combination) return;
    for (size_t other = 0; other < sizes_.size(); ++other) {
      if (other != a.dimension && other != b.dimension) improve(*combination, other);
    }
    for (size_t i = 0; i < sizes_.size(); ++i) {
      for (size_t j = i + 1; j < sizes_.size(); ++j)
        flag({i, (*combination)[i]}, {j, (*combination)[j]}) = true;
    }
    chosen.push_back(std::move(*combination));
  }

  std::vector<Combination> chosen;

 private:
  std::vector<bool>::reference flag(Choice a, Choice b) {
    if (a.dimension > b.dimension) std::swap(a, b);
    return covered_[a.dimension * sizes_.size() + b.dimension]
                   [a.value * sizes_[b.dimension] + b.value];
  }

  std::optional<Combination> any_with(Choice a, Choice b) const {
    for (int attempt = 0; attempt < kTriesForPair; ++attempt) {
      Combination combination = drawn(sizes_, hash_of(seed_, chosen.size(), attempt));
      combination[a.dimension] = a.value;
      combination[b.dimension] = b.value;
      if (is_allowed_(combination)) return combination;
    }
    return std::nullopt;
  }

  int new_pairs(const Combination& combination, size_t dimension) {
    int count = 0;
    for (size_t other = 0; other < sizes_.size(); ++other) {
      if (other != dimension &&
          !flag({dimension, combination[dimension]}, {other, combination[other]}))
        ++count;
    }
    return count;
  }

  /// Gives one dimension the allowed value that covers the most new pairs.
  void improve(Combination& combination, size_t dimension) {
    Combination trial = combination;
    for (int64_t i = 1; i < std::min(sizes_[dimension], kValuesTriedInDimension); ++i) {
      trial[dimension] = (trial[dimension] + 1) % sizes_[dimension];
      if (new_pairs(trial, dimension) > new_pairs(combination, dimension) && is_allowed_(trial))
        combination = trial;
    }
  }

  const std::vector<int64_t>& sizes_;
  uint64_t seed_;
  const IsAllowed& is_allowed_;
  std::vector<std::vector<bool>> covered_;
};

}  // namespace

std::vector<Combination> pairwise_cover(const std::vector<int64_t>& sizes, uint64_t seed,
                                        const IsAllowed& is_allowed) {
  PairwiseCover cover(sizes, seed, is_allowed);
  for (size_t a = 0; a < sizes.size(); ++a) {
    for (size_t b = a + 1; b < sizes.size(); ++b) {
      for (int64_t pair = 0; pair < sizes[a] * sizes[b]; ++pair)
        cover.cover({a, pair / sizes[b]}, {b, pair % sizes[b]});
    }
  }
  return std::move(cover.chosen);
}

double pair_count(const std::vector<int64_t>& sizes) {
  double pairs = 0;
  double values_before = 0;
  for (const int64_t size : sizes) {
    pairs += values_before * static_cast<double>(size);
    values_before += static_cast<double>(size);
  }
  return pairs;
}

std::vector<Combination> seeded_sample(const std::vector<int64_t>& sizes, int64_t count,
                                       uint64_t seed, const IsAllowed& is_allowed) {
  std::set<Combination> chosen;
  int idle = 0;
  for (uint64_t draw = 0; std::ssize(chosen) < count && idle < kMostIdleDraws; ++draw) {
    Combination combination = drawn(sizes, hash_at(seed, draw));
    const bool is_new = !chosen.contains(combination) && is_allowed(combination);
    if (is_new) chosen.insert(std::move(combination));
    idle = is_new ? 0 : idle + 1;
  }
  return {chosen.begin(), chosen.end()};
}

}  // namespace attndiff
