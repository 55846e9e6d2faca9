#include "harness/explain/hypotheses/model.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <set>

namespace attndiff::explain {
namespace {

/// The oracle takes only finite values, so this keeps the others from it and notes where they were.
class NonFiniteFilter {
 public:
  explicit NonFiniteFilter(const Model& model) : model_(model) {}

  InputSource source() {
    return {[this](Role role, int64_t sequence, int64_t head, int64_t position, double* out) {
              model_.source.read(role, sequence, head, position, out);
              if (role == Role::v) filter_value({sequence, head, position}, out);
            },
            [this](const RowId& row, KeyRange keys, double* scores) {
              if (model_.source.add_mask) model_.source.add_mask(row, keys, scores);
              filter_scores(row, {scores, static_cast<size_t>(keys.count())});
            }};
  }

  bool reached(const RowId& row) const {
    const KeyRange keys = model_.problem.keys_of(row);
    const int64_t kv_head = row.head / model_.problem.group();
    const auto value = values_.lower_bound({row.sequence, kv_head, keys.first});
    return rows_.contains(row) ||
           (value != values_.end() && *value < RowId{row.sequence, kv_head, keys.end});
  }

 private:
  void filter_value(const RowId& token, double* out) {
    const std::span channels(out, model_.problem.v_head_dim);
    if (std::ranges::all_of(channels, [](double value) { return std::isfinite(value); })) return;
    std::ranges::fill(channels, 0);
    const std::lock_guard lock(mutex_);
    values_.insert(token);
  }

  void filter_scores(const RowId& row, std::span<double> scores) {
    if (std::ranges::all_of(scores, [](double score) { return score < -kHiddenScore; })) return;
    std::ranges::fill(scores, kHiddenScore);
    const std::lock_guard lock(mutex_);
    rows_.insert(row);
  }

  const Model& model_;
  std::mutex mutex_;
  std::set<RowId> rows_;
  std::set<RowId> values_;  // by sequence, KV head and position
};

}  // namespace

void Model::rescore(std::function<double(const RowId&, int64_t, double)> change) {
  source.add_mask = [before = source.add_mask, change = std::move(change)](
                        const RowId& row, KeyRange keys, double* scores) {
    if (before) before(row, keys, scores);
    for (int64_t j = 0; j < keys.count(); ++j) scores[j] = change(row, keys.first + j, scores[j]);
  };
}

void Model::add_empty_key(std::function<double(const RowId&)> logit) {
  finish = [logit = std::move(logit)](const RowId& row, std::span<double> output, RowStats& stats) {
    const double added = logit(row);
    if (added == kHiddenScore) return;
    const double top = std::max(added, stats.log_sum_exp);
    const double total = top + std::log(std::exp(added - top) + std::exp(stats.log_sum_exp - top));
    const double kept = std::exp(stats.log_sum_exp - total);
    for (double& value : output) value *= kept;
    for (double* size : {&stats.output_norm, &stats.spread, &stats.weight_norm, &stats.max_weight})
      *size *= kept;
    stats.sink_share = 1 - kept * (1 - stats.sink_share);
    stats.log_sum_exp = total;
  };
}

void Model::spoil(std::function<bool(const RowId&)> is_spoiled) {
  finish = [is_spoiled = std::move(is_spoiled)](const RowId& row, std::span<double> output,
                                                RowStats&) {
    if (is_spoiled(row)) std::ranges::fill(output, kNotANumber);
  };
}

Prediction Model::predict() const {
  NonFiniteFilter filter(*this);
  Prediction prediction{eigen_oracle(problem, rows, filter.source()), {}};
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::span<double> output = predicted_row(prediction, i);
    if (filter.reached(rows[i])) std::ranges::fill(output, kNotANumber);
    if (finish) finish(rows[i], output, prediction.truth.stats[i]);
    prediction.budgets.push_back(allowance(problem, prediction.truth.stats[i], sample.method));
  }
  return prediction;
}

Model model_of(const Sample& sample, RowIndices rows) {
  std::vector<RowId> ids(rows.size());
  std::ranges::transform(rows, ids.begin(), [&](size_t i) { return sample.rows[i]; });
  return {sample, std::move(ids)};
}

Guess altered(std::string text, std::function<void(Model&)> alter) {
  return {std::move(text), [alter = std::move(alter)](const Sample& sample, RowIndices rows) {
            Model model = model_of(sample, rows);
            alter(model);
            return model.predict();
          }};
}

Guesses guess_if(bool applies, std::string text, std::function<void(Model&)> alter) {
  if (!applies) return {};
  return {altered(std::move(text), std::move(alter))};
}

Prediction true_rows(const Sample& sample, RowIndices rows) {
  Prediction prediction{{sample.truth.channels, {}, {}}, {}};
  Truth& truth = prediction.truth;
  for (const size_t i : rows) {
    const std::span<const double> output = sample.truth.output(i);
    truth.outputs.insert(truth.outputs.end(), output.begin(), output.end());
    truth.stats.push_back(sample.truth.stats[i]);
    prediction.budgets.push_back(allowance(sample.problem, truth.stats.back(), sample.method));
  }
  return prediction;
}

std::span<double> predicted_row(Prediction& prediction, size_t row) {
  Truth& truth = prediction.truth;
  return std::span(truth.outputs).subspan(row * truth.channels, truth.channels);
}

bool is_finite_row(const Sample& sample, size_t row) {
  return std::ranges::all_of(sample.output(row), [](float value) { return std::isfinite(value); });
}

bool is_zero_row(const Sample& sample, size_t row) {
  return std::ranges::all_of(sample.output(row), [](float value) { return value == 0; });
}

}  // namespace attndiff::explain
