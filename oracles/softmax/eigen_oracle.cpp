#include "oracles/softmax/eigen_oracle.hpp"

#include <malloc.h>

#include <mutex>

#include "cases/inputs/tensor_mask.hpp"
#include "oracles/simd/simd_level.hpp"
#include "oracles/softmax/key_block.hpp"
#include "oracles/softmax/softmax_sums.hpp"
#include "runtime/parallel_for.hpp"
#include "runtime/stop_signal.hpp"

namespace attndiff {
namespace {

/// Rows whose scores are held at once.
constexpr int64_t kRowsInStrip = 48;
constexpr double kHidden = -std::numeric_limits<double>::infinity();

/// Each task takes a few megabytes. Left alone, glibc hands them back to the system at its end, and
/// the next task faults them in again.
void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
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

/// Adds the keys `seen` of a block to one row's sums, all but the weighted values, and replaces the
/// scores of the keys `held` by their weights. `drop` is empty, or applies dropout to those seen.
void weigh(const BlockMath& math, const KeyBlock& block, KeyRange held, KeyRange seen,
           bool with_octaves, const std::function<void()>& drop, double* scores,
           SoftmaxSums& sums) {
  std::fill(scores + held.first, scores + seen.first, kHidden);
  std::fill(scores + seen.end, scores + held.end, kHidden);
  const ScoredKeys keys = block.scored(held, scores);
  const double max_score = seen.count() > 0 ? math.max_score(keys) : kHidden;
  if (max_score == kHidden) return std::fill(scores + held.first, scores + held.end, 0);
  sums.raise_max_to(max_score);
  BlockSums added = math.weigh(keys, sums.max_score, sums.top_octave(),
                               with_octaves ? sums.octaves.data() : nullptr);
  if (drop) {
    drop();
    added.squared_weighted_values = 0;
    for (int64_t j = 0; j < keys.count; ++j)
      added.squared_weighted_values +=
          keys.scores[j] * keys.scores[j] * keys.squared_value_norms[j];
  }
  sums.add(added);

  if (added.keys == seen.count() && !drop) return block.add_values(seen, sums.values.data());
  for (int64_t first = seen.first; first < seen.end;) {
    const int64_t end = std::find(scores + first, scores + seen.end, 0) - scores;
    if (end > first) block.add_values({first, end}, sums.values.data());
    first = end + 1;
  }
}

std::vector<SoftmaxSums> sum_over(const Problem& problem, const InputSource& source,
                                  const BlockMath& math, const Bundle& bundle,
                                  const PaddedMatrix& queries, KeyRange range, bool with_octaves) {
  const int64_t row_count = std::ssize(bundle.rows);
  std::vector<KeyRange> visible;
  for (const RowId& row : bundle.rows) visible.push_back(problem.keys_of(row));
  std::vector<SoftmaxSums> sums(row_count, SoftmaxSums(problem.v_head_dim));
  const int64_t most_keys = padded_count(std::min(kKeysInBlock, range.count()));
  KeyBlock block(problem, math, most_keys);
  const PaddedMatrix scores(most_keys, std::min(kRowsInStrip, row_count));
  const PaddedMatrix weighted_values(problem.v_head_dim, std::min(kRowsInStrip, row_count));

  // Both ends of a row's range rise with its query, so the rows that see a block are adjacent.
  int64_t first_row = 0;
  int64_t end_row = 0;
  for (int64_t first = range.first, end = 0;; first = end) {
    throw_if_interrupted();
    while (first_row < row_count && visible[first_row].end <= first) ++first_row;
    if (first_row == row_count) break;
    first = std::max(first, visible[first_row].first);
    if (first >= range.end) break;
    end = std::min(first + kKeysInBlock, range.end);
    while (end_row < row_count && visible[end_row].first < end) ++end_row;
    end = std::min(end, visible[end_row - 1].end);
    const auto seen_by = [&](int64_t row) {
      return KeyRange{std::max(visible[row].first, first) - first,
                      std::min(visible[row].end, end) - first};
    };

    block.read(source, bundle, {first, end});
    for (int64_t strip = first_row; strip < end_row; strip += kRowsInStrip) {
      const int64_t rows = std::min(kRowsInStrip, end_row - strip);
      const KeyRange used{seen_by(strip).first, seen_by(strip + rows - 1).end};
      const KeyRange held{used.first / kColumnStep * kColumnStep, padded_count(used.end)};
      math.multiply(problem.scale, block.keys(held),
                    queries.block(0, strip, problem.head_dim, rows),
                    scores.block(held.first, 0, held.count(), rows));
      for (int64_t i = 0; i < rows; ++i) {
        const KeyRange seen = seen_by(strip + i);
        const RowId& row = bundle.rows[strip + i];
        const KeyRange keys{first + seen.first, first + seen.end};
        if (seen.count() > 0)
          modify_scores(problem, source, row, keys, scores.column(i) + seen.first);
        std::function<void()> drop;
        if (source.drop) drop = [&] { source.drop(row, keys, scores.column(i) + seen.first); };
        weigh(math, block, held, seen, with_octaves, drop, scores.column(i), sums[strip + i]);
      }
      math.multiply(1, block.values(used), scores.block(used.first, 0, used.count(), rows),
                    weighted_values.block(0, 0, problem.v_head_dim, rows));
      for (int64_t i = 0; i < rows; ++i) {
        math.add_columns(weighted_values.block(0, i, problem.v_head_dim, 1),
                         sums[strip + i].weighted_values.data());
      }
    }
  }
  return sums;
}

/// The sums of one bundle, from the tasks that share its keys.
class PartialSums {
 public:
  /// Takes `sums`. The last part to arrive gets true, and the whole in their place. Parts are
  /// merged in the order of their keys, whichever thread is first.
  bool complete(int64_t part, int64_t parts, std::vector<SoftmaxSums>& sums) {
    const std::lock_guard lock(mutex_);
    parts_.resize(parts);
    parts_[part] = std::move(sums);
    if (++arrived_ < parts) return false;
    sums = std::move(parts_[0]);
    for (int64_t other = 1; other < parts; ++other) {
      for (size_t i = 0; i < sums.size(); ++i) sums[i].merge(std::move(parts_[other][i]));
    }
    parts_.clear();
    return true;
  }

 private:
  std::mutex mutex_;
  std::vector<std::vector<SoftmaxSums>> parts_;
  int64_t arrived_ = 0;
};

void finish_rows(const Problem& problem, const Bundle& bundle, const PaddedMatrix& queries,
                 const std::vector<SoftmaxSums>& all_sums, Truth& truth) {
  // What a weight loses to underflow is rescaled with it, and one weight in `gain` is kept.
  const double gain = 1 / (1 - problem.dropout);
  for (int64_t i = 0; i < std::ssize(bundle.rows); ++i) {
    const Eigen::Map<const Eigen::VectorXd> query(queries.column(i), problem.head_dim);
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
        .query_norm = query.norm(),
        .query_max = query.cwiseAbs().maxCoeff(),
        .mean_key_norm = sums.weighted_key_norms / sums.weights,
        .mean_abs_score = sums.weighted_abs_scores / sums.weights,
        .value_norm = std::sqrt(sums.squared_values * gain),
        .value_sum_norm = sums.values.norm() * gain,
        .alibi_slope = problem.slope_of(bundle.rows[i].head),
        .octaves = sums.octaves,
        .top_weight =
            max_weight * std::exp2(sums.top_octave() - sums.max_score * std::numbers::log2e)};
  }
}

}  // namespace

InputSource generated_inputs(const Problem& problem) {
  InputSource source;
  source.read = [&problem, read = simd_level().read_token](
                    Role role, int64_t sequence, int64_t head, int64_t position, double* out) {
    read(problem, {role, sequence, head, position, problem.sequences[sequence]}, out);
  };
  if (!problem.has_tensor_mask()) return source;
  source.add_mask = [&problem](const RowId& row, KeyRange keys, double* scores) {
    const MaskRow mask = mask_row_of(problem, row);
    for (int64_t j = 0; j < keys.count(); ++j) scores[j] += mask.bounded_bias(keys.first + j);
  };
  return source;
}

Truth eigen_oracle(const Problem& problem, std::span<const RowId> rows, const InputSource& source,
                   bool with_octaves) {
  static std::once_flag once;
  std::call_once(once, keep_freed_memory);
  const BlockMath& math = *simd_level().math;
  const BundledRows work = bundle_rows(problem, rows);
  std::vector<PartialSums> partial_sums(work.bundles.size());
  Truth truth{problem.v_head_dim, {}, {}};
  // Clearing fresh memory can take one core as long as the sums take the rest, so it is a task too.
  std::mutex room_mutex;
  const auto make_room = [&] {
    const std::lock_guard lock(room_mutex);
    truth.outputs.resize(rows.size() * problem.v_head_dim);
    truth.stats.resize(rows.size());
  };
  parallel_for(1 + std::ssize(work.tasks), [&](int64_t index) {
    if (index == 0) return make_room();
    const BundleTask& task = work.tasks[index - 1];
    const Bundle& bundle = work.bundles[task.bundle];
    const PaddedMatrix queries(problem.head_dim, std::ssize(bundle.rows));
    for (int64_t i = 0; i < std::ssize(bundle.rows); ++i) {
      const RowId& row = bundle.rows[i];
      source.read(Role::q, row.sequence, row.head, row.query, queries.column(i));
    }
    std::vector<SoftmaxSums> sums =
        sum_over(problem, source, math, bundle, queries, task.keys, with_octaves);
    if (!partial_sums[task.bundle].complete(task.part, bundle.parts, sums)) return;
    make_room();
    finish_rows(problem, bundle, queries, sums, truth);
  });
  return truth;
}

}  // namespace attndiff
