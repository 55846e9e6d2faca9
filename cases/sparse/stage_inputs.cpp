#include "cases/sparse/stage_inputs.hpp"

#include <algorithm>
#include <bit>

#include "cases/inputs/normal.hpp"

namespace attndiff {
namespace {

/// Few rows of a long sequence are among the best by chance, so these are by design: the newest,
/// and those on either side of each power of two. The rest are whole numbers, of which each is half
/// as common as the one below, so there are exact ties at the threshold.
float telescope_logit(uint64_t key, int64_t row, int64_t rows) {
  const auto bits = static_cast<uint64_t>(row);
  if (row == rows - 1) return 64;
  if (std::has_single_bit(bits) || std::has_single_bit(bits + 1)) return 48;
  return static_cast<float>(std::countr_zero(hash_channel(key, static_cast<int32_t>(row))) - 4);
}

float visible_logit(Generator generator, uint64_t key, int64_t row, int64_t rows) {
  if (is_telescope(generator)) return telescope_logit(key, row, rows);
  const float noise = normal_value(key, static_cast<int32_t>(row));
  // All in one or two bins of a select's first pass, which overflows a short list of candidates.
  if (generator == Generator::offset) return noise - 1000;
  // The best all lie at one end.
  if (generator == Generator::ramp)
    return noise + static_cast<float>((key & 1) != 0 ? rows - row : row);
  return noise;
}

/// Consecutive rows, or padding where `first` is negative.
struct Stretch {
  int64_t first;
  int64_t count;
};

/// `count` rows in runs. The rows left out are shared between the gaps.
std::vector<Stretch> spread_runs(uint64_t key, int64_t rows, int64_t count, int64_t run) {
  const int64_t runs = (count + run - 1) / run;
  const int64_t left_out = rows - count;
  std::vector<Stretch> stretches;
  for (int64_t i = 0; i < runs; ++i) {
    const int64_t least = left_out * i / runs;
    const auto choices = static_cast<uint64_t>(left_out * (i + 1) / runs - least + 1);
    const int64_t skipped = i == runs - 1 ? left_out
                            : i == 0      ? 0
                                          : least + static_cast<int64_t>(hash_at(key, i) % choices);
    stretches.push_back({i * run + skipped, std::min(run, count - i * run)});
  }
  return stretches;
}

}  // namespace

void given_logits(const SparseProblem& problem, const SparseQuery& query, std::span<float> logits) {
  const uint64_t key = hash_of(problem.seed, SparseStream::logits, query.sequence, query.index);
  for (int64_t row = 0; row < query.rows; ++row)
    logits[row] = visible_logit(problem.generator, key, row, query.rows);
  std::fill(logits.begin() + query.rows, logits.end(), kUnseenLogit);
}

void given_selection(const SparseProblem& problem, const SparseQuery& query,
                     std::span<int32_t> list) {
  const uint64_t key = hash_of(problem.seed, SparseStream::selection, query.sequence, query.index);
  const int64_t width = std::ssize(list);
  const int64_t count = std::min(query.rows, problem.holes ? width - width / 4 : width);
  const int64_t run = is_telescope(problem.generator) ? kTelescopeRun : 1;
  std::vector<Stretch> stretches = spread_runs(key, query.rows, count, run);
  // Half of the holes come first, so that a kernel meets whole tiles of them before any key.
  const int64_t holes = problem.holes ? width - count : 0;
  for (int64_t left = holes / 2; left > 0; left -= run)
    stretches.push_back({-1, std::min(left, run)});
  for (size_t i = stretches.size(); i > 1; --i)
    std::swap(stretches[i - 1], stretches[hash_of(key, 0, i) % i]);

  std::ranges::fill(list, -1);
  int64_t entry = holes - holes / 2;
  for (const Stretch& stretch : stretches) {
    for (int64_t i = 0; stretch.first >= 0 && i < stretch.count; ++i)
      list[entry + i] = static_cast<int32_t>(stretch.first + i);
    entry += stretch.count;
  }
}

}  // namespace attndiff
