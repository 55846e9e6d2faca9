#include "oracles/eigen_oracle.hpp"

#include <numeric>
#include <tuple>

#include "cases/inputs/tensor_mask.hpp"
#include "oracles/softmax_sums.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;

constexpr int64_t kKeysInBlock = 128;
constexpr size_t kRowsInBundle = 128;
/// With fewer bundles than this, their keys are shared out too, so that a decode uses every core.
constexpr int64_t kWantedTasks = 64;
constexpr int64_t kLeastKeysInTask = 2048;
/// Weights are floored at e^-300, far below every budget, because subnormal arithmetic is slow.
constexpr double kLowestExponent = -300;
constexpr double kHidden = -std::numeric_limits<double>::infinity();

/// Rows that read one KV head, in rising order of query.
struct Bundle {
  int64_t sequence;
  int64_t kv_head;
  std::vector<size_t> indices;  // into the rows asked for
  std::vector<RowId> rows;
};

std::vector<Bundle> bundle_rows(const Problem& problem, std::span<const RowId> rows) {
  std::vector<size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) {
    return std::tuple(rows[i].sequence, rows[i].head / problem.group(), rows[i].query, i);
  });
  std::vector<Bundle> bundles;
  for (const size_t i : order) {
    const int64_t kv_head = rows[i].head / problem.group();
    if (bundles.empty() || bundles.back().sequence != rows[i].sequence ||
        bundles.back().kv_head != kv_head || bundles.back().rows.size() == kRowsInBundle) {
      bundles.push_back({rows[i].sequence, kv_head, {}, {}});
    }
    bundles.back().indices.push_back(i);
    bundles.back().rows.push_back(rows[i]);
  }
  return bundles;
}

/// One column for each row.
MatrixXd read_queries(const Problem& problem, const InputSource& source, const Bundle& bundle) {
  MatrixXd queries(problem.head_dim, bundle.rows.size());
  for (int64_t i = 0; i < queries.cols(); ++i) {
    const RowId& row = bundle.rows[i];
    source.read(Role::q, row.sequence, row.head, row.query, queries.col(i).data());
  }
  return queries;
}

/// One column for each key.
struct KeyBlock {
  MatrixXd keys;
  MatrixXd values;
  ArrayXd key_norms;
  ArrayXd squared_value_norms;
  Eigen::VectorXd value_sum;

  void read(const Problem& problem, const InputSource& source, const Bundle& bundle,
            KeyRange range) {
    keys.resize(problem.head_dim, range.count());
    values.resize(problem.v_head_dim, range.count());
    for (int64_t j = 0; j < range.count(); ++j) {
      source.read(Role::k, bundle.sequence, bundle.kv_head, range.first + j, keys.col(j).data());
      source.read(Role::v, bundle.sequence, bundle.kv_head, range.first + j, values.col(j).data());
    }
    key_norms = keys.colwise().norm();
    squared_value_norms = values.colwise().squaredNorm();
    value_sum = values.rowwise().sum();
  }
};

/// Adds the keys `seen` of a block to one row's sums, all but the weighted values, and writes
/// their weights. None is hidden, and none scores above the sums' maximum.
void weigh_run(const KeyBlock& block, KeyRange seen, const double* block_scores,
               double* block_weights, SoftmaxSums& sums) {
  const int64_t count = seen.count();
  const Eigen::Map<const ArrayXd> scores(block_scores + seen.first, count);
  Eigen::Map<ArrayXd> weights(block_weights + seen.first, count);
  const auto squared_value_norms = block.squared_value_norms.segment(seen.first, count);

  weights = (scores - sums.max_score).max(kLowestExponent).exp();
  sums.weights += weights.sum();
  sums.squared_weights += weights.square().sum();
  sums.squared_weighted_values += (weights.square() * squared_value_norms).sum();
  sums.weighted_key_norms += (weights * block.key_norms.segment(seen.first, count)).sum();
  sums.weighted_abs_scores += (weights * scores.abs()).sum();

  sums.keys += count;
  sums.squared_values += squared_value_norms.sum();
  if (count == block.values.cols()) {
    sums.values += block.value_sum;
  } else {
    for (int64_t j = seen.first; j < seen.end; ++j) sums.values += block.values.col(j);
  }
  const double top = sums.top_octave();
  for (int64_t j = 0; j < count; ++j) {
    const double below_top = top - scores[j] * std::numbers::log2e;
    ++sums.octaves[static_cast<int>(std::min(below_top, kWeightOctaves - 1.0))];
  }
}

/// The same for keys of which a mask may hide some.
void weigh(const KeyBlock& block, KeyRange seen, const double* scores, double* weights,
           SoftmaxSums& sums) {
  sums.raise_max_to(Eigen::Map<const ArrayXd>(scores + seen.first, seen.count()).maxCoeff());
  for (int64_t first = seen.first; first < seen.end;) {
    const int64_t end = std::find(scores + first, scores + seen.end, kHidden) - scores;
    if (end > first) weigh_run(block, {first, end}, scores, weights, sums);
    first = end + 1;
  }
}

/// Turns scaled dot products into logits: the cap, then ALiBi, then the mask.
void modify_scores(const Problem& problem, const InputSource& source, const RowId& row,
                   KeyRange keys, double* scores) {
  if (problem.softcap > 0 || !problem.alibi_slopes.empty()) {
    const int64_t own = own_key(problem.mask, problem.sequences[row.sequence], row.query);
    for (int64_t j = 0; j < keys.count(); ++j) {
      const auto distance = static_cast<double>(std::abs(own - (keys.first + j)));
      scores[j] = problem.capped(scores[j]) - problem.slope_of(row.head) * distance;
    }
  }
  if (source.add_mask) source.add_mask(row, keys, scores);
}

std::vector<SoftmaxSums> sum_over(const Problem& problem, const InputSource& source,
                                  const Bundle& bundle, KeyRange range) {
  const MatrixXd queries = read_queries(problem, source, bundle);
  std::vector<SoftmaxSums> sums(bundle.rows.size(), SoftmaxSums(problem.v_head_dim));
  KeyBlock block;
  MatrixXd scores;
  MatrixXd weights;
  MatrixXd weighted_values;
  for (int64_t first = range.first; first < range.end; first += kKeysInBlock) {
    const int64_t end = std::min(first + kKeysInBlock, range.end);
    const auto seen_by = [&](int64_t row) {
      const KeyRange keys = problem.keys_of(bundle.rows[row]);
      return KeyRange{std::max(keys.first, first) - first, std::min(keys.end, end) - first};
    };
    // Both ends of a row's range rise with its query, so the rows that see a block are adjacent.
    int64_t first_row = 0;
    int64_t end_row = queries.cols();
    while (first_row < end_row && seen_by(first_row).count() == 0) ++first_row;
    while (first_row < end_row && seen_by(end_row - 1).count() == 0) --end_row;
    const int64_t rows = end_row - first_row;
    if (rows == 0) continue;

    block.read(problem, source, bundle, {first, end});
    scores.noalias() = block.keys.transpose() * queries.middleCols(first_row, rows);
    scores *= problem.scale;
    weights.setZero(end - first, rows);
    for (int64_t i = 0; i < rows; ++i) {
      const KeyRange seen = seen_by(first_row + i);
      if (seen.count() == 0) continue;
      modify_scores(problem, source, bundle.rows[first_row + i],
                    {first + seen.first, first + seen.end}, &scores(seen.first, i));
      weigh(block, seen, scores.col(i).data(), weights.col(i).data(), sums[first_row + i]);
    }
    weighted_values.noalias() = block.values * weights;
    for (int64_t i = 0; i < rows; ++i)
      sums[first_row + i].weighted_values += weighted_values.col(i);
  }
  return sums;
}

void finish_rows(const Problem& problem, const InputSource& source, const Bundle& bundle,
                 const std::vector<SoftmaxSums>& all_sums, Truth& truth) {
  const MatrixXd queries = read_queries(problem, source, bundle);
  for (int64_t i = 0; i < queries.cols(); ++i) {
    const SoftmaxSums& sums = all_sums[i];
    const double sink = problem.sink_of(bundle.rows[i].head);
    truth.stats[bundle.indices[i]].log_sum_exp = sink;
    if (sums.keys == 0) continue;  // the row is zero
    const double top = std::max(sums.max_score, sink);
    const double total = sums.weights * std::exp(sums.max_score - top) + std::exp(sink - top);
    const double max_weight = std::exp(sums.max_score - top) / total;

    Eigen::Map<Eigen::VectorXd> output(&truth.outputs[bundle.indices[i] * truth.channels],
                                       truth.channels);
    output = sums.weighted_values * max_weight;
    truth.stats[bundle.indices[i]] = {
        .visible_keys = sums.keys,
        .output_norm = output.norm(),
        .spread = std::sqrt(sums.squared_weighted_values) * max_weight,
        .weight_norm = std::sqrt(sums.squared_weights) * max_weight,
        .max_weight = max_weight,
        .sink_share = std::exp(sink - top) / total,
        .log_sum_exp = top + std::log(total),
        .query_norm = queries.col(i).norm(),
        .query_max = queries.col(i).cwiseAbs().maxCoeff(),
        .mean_key_norm = sums.weighted_key_norms / sums.weights,
        .mean_abs_score = sums.weighted_abs_scores / sums.weights,
        .value_norm = std::sqrt(sums.squared_values),
        .value_sum_norm = sums.values.norm(),
        .alibi_slope = problem.slope_of(bundle.rows[i].head),
        .octaves = sums.octaves,
        .top_weight =
            max_weight * std::exp2(sums.top_octave() - sums.max_score * std::numbers::log2e)};
  }
}

}  // namespace

InputSource generated_inputs(const Problem& problem) {
  InputSource source;
  source.read = [&problem](Role role, int64_t sequence, int64_t head, int64_t position,
                           double* out) {
    read_input(problem, role, sequence, head, position, out);
  };
  if (!problem.has_tensor_mask()) return source;
  source.add_mask = [&problem](const RowId& row, KeyRange keys, double* scores) {
    const MaskRow mask(problem.inputs, row.sequence, row.head, row.query);
    for (int64_t j = 0; j < keys.count(); ++j) scores[j] += mask.bias(keys.first + j);
  };
  return source;
}

Truth eigen_oracle(const Problem& problem, std::span<const RowId> rows, const InputSource& source) {
  Truth truth{problem.v_head_dim, std::vector<double>(rows.size() * problem.v_head_dim),
              std::vector<RowStats>(rows.size())};
  const std::vector<Bundle> bundles = bundle_rows(problem, rows);
  if (bundles.empty()) return truth;
  const int64_t parts = std::max<int64_t>(
      1, std::min(kWantedTasks / std::ssize(bundles), problem.longest().kv / kLeastKeysInTask));

  std::vector<std::vector<SoftmaxSums>> partial_sums(parts > 1 ? bundles.size() * parts : 0);
  parallel_for(std::ssize(bundles) * parts, [&](int64_t task) {
    const Bundle& bundle = bundles[task / parts];
    const KeyRange all{problem.keys_of(bundle.rows.front()).first,
                       problem.keys_of(bundle.rows.back()).end};
    const auto cut = [&](int64_t part) { return all.first + all.count() * part / parts; };
    std::vector<SoftmaxSums> sums =
        sum_over(problem, source, bundle, {cut(task % parts), cut(task % parts + 1)});
    if (parts == 1) return finish_rows(problem, source, bundle, sums, truth);
    partial_sums[task] = std::move(sums);
  });
  for (size_t first = 0; first < partial_sums.size(); first += parts) {
    std::vector<SoftmaxSums>& sums = partial_sums[first];
    for (int64_t part = 1; part < parts; ++part) {
      for (size_t i = 0; i < sums.size(); ++i)
        sums[i].merge(std::move(partial_sums[first + part][i]));
    }
    finish_rows(problem, source, bundles[first / parts], sums, truth);
  }
  return truth;
}

}  // namespace attndiff
