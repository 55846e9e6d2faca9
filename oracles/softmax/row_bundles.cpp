#include "oracles/softmax/row_bundles.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tuple>

namespace attndiff {
namespace {

/// Generating a key costs about as much as this many rows' use of it.
constexpr double kRowsPerGeneration = 32;
/// A bundle with more than one in so many of the work is split by keys, so that a decode uses
/// every core.
constexpr double kWantedTasks = 64;
constexpr int64_t kLeastKeysInTask = 1024;

/// Large bundles generate each key fewer times. Short sequences cannot be split by keys, so they
/// need small ones to keep the cores busy.
size_t rows_in_bundle(SequenceLengths lengths) {
  return 48 * std::clamp<int64_t>(lengths.kv / 384 + 1, 2, 11);
}

KeyRange keys_spanned(const Problem& problem, const Bundle& bundle) {
  return {problem.keys_of(bundle.rows.front()).first, problem.keys_of(bundle.rows.back()).end};
}

/// In uses of a key by a row.
double cost_of(const Problem& problem, const Bundle& bundle) {
  int64_t pairs = 0;
  for (const RowId& row : bundle.rows) pairs += problem.keys_of(row).count();
  const int64_t generated = std::min(pairs, keys_spanned(problem, bundle).count());
  return 1 + static_cast<double>(pairs) + kRowsPerGeneration * static_cast<double>(generated);
}

}  // namespace

std::vector<Bundle> bundles_of(const Problem& problem, std::span<const RowId> rows,
                               std::optional<size_t> most_rows) {
  std::vector<std::array<int64_t, 4>> order;
  order.reserve(rows.size());
  for (const RowId& row : rows)
    order.push_back({row.sequence, row.head / problem.group(), row.query, std::ssize(order)});
  if (!std::ranges::is_sorted(order)) std::ranges::sort(order);
  std::vector<Bundle> bundles;
  for (const auto& [sequence, kv_head, query, index] : order) {
    if (bundles.empty() || bundles.back().sequence != sequence ||
        bundles.back().kv_head != kv_head ||
        bundles.back().rows.size() ==
            most_rows.value_or(rows_in_bundle(problem.sequences[sequence]))) {
      bundles.push_back({sequence, kv_head, {}, {}});
    }
    bundles.back().indices.push_back(index);
    bundles.back().rows.push_back(rows[index]);
  }
  return bundles;
}

BundledRows bundle_rows(const Problem& problem, std::span<const RowId> rows) {
  BundledRows work{bundles_of(problem, rows), {}};
  std::vector<double> costs;
  for (const Bundle& bundle : work.bundles) costs.push_back(cost_of(problem, bundle));
  const double total = std::accumulate(costs.begin(), costs.end(), 0.0);
  for (size_t i = 0; i < work.bundles.size(); ++i) {
    const KeyRange all = keys_spanned(problem, work.bundles[i]);
    const int64_t wanted = std::llround(kWantedTasks * costs[i] / total);
    const int64_t parts = std::max<int64_t>(1, std::min(wanted, all.count() / kLeastKeysInTask));
    const auto cut = [&](int64_t part) { return all.first + all.count() * part / parts; };
    for (int64_t part = 0; part < parts; ++part)
      work.tasks.push_back({i, part, {cut(part), cut(part + 1)}});
    work.bundles[i].parts = parts;
    costs[i] /= static_cast<double>(parts);
  }
  std::ranges::sort(work.tasks, {}, [&](const BundleTask& task) {
    return std::tuple(-costs[task.bundle], task.bundle, task.part);
  });
  return work;
}

}  // namespace attndiff
