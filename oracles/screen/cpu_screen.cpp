#include "oracles/screen/cpu_screen.hpp"

#include <Eigen/Core>
#include <deque>

#include "oracles/simd/simd_level.hpp"
#include "oracles/softmax/row_bundles.hpp"
#include "runtime/parallel_for.hpp"
#include "runtime/stop_signal.hpp"

namespace attndiff {
namespace {

/// The plain sums of v and of |v|^2 over each row's keys, as differences of running sums.
class RangeSums {
 public:
  /// Neither end of the ranges falls.
  RangeSums(std::span<const KeyRange> ranges, std::span<ScreenSums> sums, int64_t channels)
      : ranges_(ranges), sums_(sums), running_{0, Eigen::VectorXd::Zero(channels), 0} {}

  /// Call it once all keys before `key` that any row sees were added.
  void reach(int64_t key) {
    for (; opened_ < ranges_.size() && ranges_[opened_].first <= key; ++opened_) {
      running_.key = ranges_[opened_].first;
      if (starts_.empty() || starts_.back().key != running_.key) starts_.push_back(running_);
    }
    for (; closed_ < opened_ && ranges_[closed_].end <= key; ++closed_) {
      while (starts_.front().key != ranges_[closed_].first) starts_.pop_front();
      const Running& start = starts_.front();
      sums_[closed_].value_norm = static_cast<float>(std::sqrt(running_.squares - start.squares));
      sums_[closed_].value_sum_norm = static_cast<float>((running_.values - start.values).norm());
    }
  }

  void add(const Eigen::Ref<const Eigen::VectorXd>& value, double squared_norm) {
    running_.values += value;
    running_.squares += squared_norm;
  }

 private:
  struct Running {
    int64_t key;
    Eigen::VectorXd values;
    double squares;
  };

  std::span<const KeyRange> ranges_;
  std::span<ScreenSums> sums_;
  Running running_;
  std::deque<Running> starts_;
  size_t opened_ = 0;
  size_t closed_ = 0;
};

/// An odd number of cache lines, so that rows spread over the cache.
int64_t float_stride(int64_t channels) {
  constexpr int64_t kLine = 16;
  return ((channels + kLine - 1) / kLine | 1) * kLine;
}

/// Screens the rows of one bundle.
class BundleScreen {
 public:
  BundleScreen(const Problem& problem, const Bundle& bundle)
      : problem_(problem),
        bundle_(bundle),
        rows_(std::ssize(bundle.rows)),
        level_(simd_level()),
        token_(std::max(problem.head_dim, problem.v_head_dim)),
        sums_(rows_),
        strips_((rows_ - 1) / kRowsInFloatStrip + 1),
        keys_(kKeysInFloatBlock * float_stride(problem.head_dim)),
        values_(kKeysInFloatBlock * float_stride(problem.v_head_dim)) {
    for (const RowId& row : bundle.rows) ranges_.push_back(problem.keys_of(row));
    const int64_t channels = problem.head_dim + problem.v_head_dim + kFloatChannelStep;
    channels_.resize(strips_.size() * channels);
    for (int64_t s = 0; s < std::ssize(strips_); ++s) {
      strips_[s].queries = &channels_[s * channels];
      strips_[s].weighted_values = strips_[s].queries + problem.head_dim;
    }
    for (int64_t i = 0; i < std::ssize(strips_) * kRowsInFloatStrip; ++i) start_row(i);
  }

  void sum_over_keys() {
    FloatBlock block{.keys = keys_.data(),
                     .values = values_.data(),
                     .key_stride = float_stride(problem_.head_dim),
                     .value_stride = float_stride(problem_.v_head_dim),
                     .head_dim = static_cast<int32_t>(problem_.head_dim),
                     .v_head_dim = static_cast<int32_t>(problem_.v_head_dim),
                     .first_key = 0,
                     .cap = static_cast<float>(problem_.softcap * std::numbers::log2e),
                     .has_slopes = !problem_.alibi_slopes.empty(),
                     .key_norms = {},
                     .squared_value_norms = {}};
    RangeSums range_sums(ranges_, sums_, problem_.v_head_dim);
    // The rows that see a block are adjacent.
    int64_t first_row = 0;
    int64_t end_row = 0;
    for (int64_t done = 0;; done = block.first_key + kKeysInFloatBlock) {
      throw_if_interrupted();
      while (first_row < rows_ && ranges_[first_row].end <= done) ++first_row;
      if (first_row == rows_) break;
      const int64_t first = std::max(done, ranges_[first_row].first);
      block.first_key = static_cast<int32_t>(first / kKeysInFloatBlock * kKeysInFloatBlock);
      const int64_t end = block.first_key + kKeysInFloatBlock;
      while (end_row < rows_ && ranges_[end_row].first < end) ++end_row;
      read_keys({first, std::min(end, ranges_[end_row - 1].end)}, block, range_sums);
      for (int64_t s = first_row / kRowsInFloatStrip; s * kRowsInFloatStrip < end_row; ++s)
        level_.math->screen_block(block, strips_[s]);
    }
    range_sums.reach(ranges_.back().end);
  }

  void store(ScreenedRows& screened) const {
    for (int64_t i = 0; i < rows_; ++i) {
      const FloatStrip& strip = strips_[i / kRowsInFloatStrip];
      const int64_t lane = i % kRowsInFloatStrip;
      ScreenSums& sums = screened.sums[bundle_.indices[i]] = sums_[i];
      sums.top = strip.top.at[lane];
      sums.max_score = strip.max_score.at[lane];
      sums.weights = strip.weights.at[lane];
      sums.squared_weights = strip.squared_weights.at[lane];
      sums.squared_weighted_values = strip.squared_weighted_values.at[lane];
      sums.weighted_key_norms = strip.weighted_key_norms.at[lane];
      sums.weighted_abs_scores = strip.weighted_abs_scores.at[lane];
      float* values = &screened.weighted_values[bundle_.indices[i] * problem_.v_head_dim];
      for (int64_t c = 0; c < problem_.v_head_dim; ++c)
        values[c] = strip.weighted_values[c].at[lane];
    }
  }

 private:
  /// Its result lasts until the next call.
  auto read(Role role, int64_t head, int64_t position) {
    const SequenceLengths lengths = problem_.sequences[bundle_.sequence];
    level_.read_token(problem_, {role, bundle_.sequence, head, position, lengths}, token_.data());
    return token_.head(role == Role::v ? problem_.v_head_dim : problem_.head_dim);
  }

  void start_row(int64_t i) {
    FloatStrip& strip = strips_[i / kRowsInFloatStrip];
    const int64_t lane = i % kRowsInFloatStrip;
    const KeyRange keys = ranges_[std::min(i, rows_ - 1)];
    strip.first_keys.at[lane] = static_cast<int32_t>(keys.first);
    strip.end_keys.at[lane] = static_cast<int32_t>(keys.end);
    strip.top.at[lane] = strip.max_score.at[lane] = ScreenSums::kLowestScore;
    if (i >= rows_) return;
    const RowId& row = bundle_.rows[i];
    strip.own_keys.at[lane] =
        static_cast<int32_t>(own_key(problem_.mask, problem_.sequences[row.sequence], row.query));
    strip.slopes.at[lane] = static_cast<float>(problem_.slope_of(row.head) * std::numbers::log2e);
    const auto query = read(Role::q, row.head, row.query);
    sums_[i].query_norm = static_cast<float>(query.norm());
    sums_[i].query_max = static_cast<float>(query.cwiseAbs().maxCoeff());
    const double factor = problem_.scale * std::numbers::log2e;
    for (int64_t c = 0; c < query.size(); ++c)
      strip.queries[c].at[lane] = static_cast<float>(query[c] * factor);
  }

  void read_keys(KeyRange range, FloatBlock& block, RangeSums& range_sums) {
    for (int64_t key = range.first; key < range.end; ++key) {
      const int64_t j = key - block.first_key;
      const auto narrow = [&](const auto& token, float* to) {
        return level_.math->narrow(token.data(), token.size(), to);
      };
      block.key_norms[j] = static_cast<float>(
          std::sqrt(narrow(read(Role::k, bundle_.kv_head, key), &keys_[j * block.key_stride])));
      const auto value = read(Role::v, bundle_.kv_head, key);
      const double squares = narrow(value, &values_[j * block.value_stride]);
      block.squared_value_norms[j] = static_cast<float>(squares);
      range_sums.reach(key);
      range_sums.add(value, squares);
    }
  }

  const Problem& problem_;
  const Bundle& bundle_;
  int64_t rows_;
  SimdLevel level_;
  Eigen::VectorXd token_;
  std::vector<KeyRange> ranges_;
  std::vector<ScreenSums> sums_;  // the unweighted ones
  std::vector<FloatStrip> strips_;
  std::vector<AcrossRows<float>> channels_;  // that the strips point to
  std::vector<float> keys_;
  std::vector<float> values_;
};

}  // namespace

ScreenedRows cpu_screen(const Problem& problem, std::span<const RowId> rows) {
  // Large bundles generate each key fewer times, and small ones keep more cores busy.
  const int64_t strips = std::ssize(rows) / kRowsInFloatStrip / (int64_t{4} * thread_count());
  std::vector<Bundle> bundles =
      bundles_of(problem, rows, kRowsInFloatStrip * std::clamp<int64_t>(strips, 4, 43));
  std::ranges::stable_sort(bundles, std::greater(), [&](const Bundle& bundle) {
    return std::ssize(bundle.rows) * problem.keys_of(bundle.rows.back()).count();
  });
  ScreenedRows screened{std::vector<float>(rows.size() * problem.v_head_dim),
                        std::vector<ScreenSums>(rows.size())};
  parallel_for(std::ssize(bundles), [&](int64_t index) {
    BundleScreen screen(problem, bundles[index]);
    screen.sum_over_keys();
    screen.store(screened);
  });
  return screened;
}

}  // namespace attndiff
