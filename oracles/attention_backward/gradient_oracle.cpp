#include "oracles/attention_backward/gradient_oracle.hpp"

#include <map>
#include <numeric>

#include "oracles/attention_backward/pair_sweep.hpp"
#include "oracles/simd/simd_level.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {
namespace {

using Factors = std::pair<double, double>;

double norm_of(std::span<const double> values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

/// Rows that one thread sums together. dk and dv of one key count as one token.
struct GradientTask {
  Output output;
  std::vector<RowId> tokens{};
  /// The index of each row among those asked for, and that of its token.
  std::vector<std::pair<int64_t, int64_t>> rows{};
};

std::vector<GradientTask> gradient_tasks(const Problem& problem, std::span<const RowId> rows) {
  // What rows must share, and then their order.
  const auto family = [&](const RowId& row) {
    return std::tuple(goes_by_key(row.output) ? Output::dk : row.output, row.sequence,
                      row.output == Output::dq ? row.head / problem.group() : row.head);
  };
  std::vector<int64_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t i) {
    return std::tuple(family(rows[i]), rows[i].query, rows[i].head);
  });
  std::vector<GradientTask> tasks;
  for (size_t i = 0; i < order.size(); ++i) {
    const RowId& row = rows[order[i]];
    const RowId token{row.sequence, row.head, row.query};
    const bool is_kin = i > 0 && family(rows[order[i - 1]]) == family(row);
    if (!is_kin || tasks.back().tokens.back() != token) {
      if (!is_kin || std::ssize(tasks.back().tokens) == PairSweep::kMostHeld)
        tasks.push_back({row.output});
      tasks.back().tokens.push_back(token);
    }
    tasks.back().rows.emplace_back(order[i], std::ssize(tasks.back().tokens) - 1);
  }
  return tasks;
}

/// Writes the values and the noise of one task's rows.
struct GradientSums {
  const SweepContext& context;
  std::span<const RowId> rows;
  const GradientTask& task;
  GradientTruth& truth;

  double* values_of(int64_t index) const { return &truth.values[truth.starts[index]]; }

  void store(int64_t index, const double* sums, double factor, double noise) const {
    std::transform(sums, sums + truth.row(index).size(), values_of(index),
                   [=](double sum) { return factor * sum; });
    truth.stats[index].noise = factor * noise;
  }

  void of_queries() const {
    const Problem& problem = context.problem;
    PairSweep sweep(context, task.tokens, true);
    const TokenColumns& keys = sweep.streamed();
    const PaddedMatrix dq(problem.head_dim, std::ssize(task.tokens));
    const PaddedMatrix by_delta(problem.head_dim, std::ssize(task.tokens));
    std::vector<double> squared_errors(task.tokens.size());
    sweep.run(
        [&](int64_t query, int64_t key, const PairTerms& pair) {
          squared_errors[query] +=
              pair.score_error * pair.score_error * keys.squared_scoring_norm(key);
          return Factors{pair.d_score, pair.by_delta};
        },
        [&] {
          sweep.add_weighted(keys.scoring_of(keys.all()), 0, dq);
          sweep.add_weighted(keys.scoring_of(keys.all()), 1, by_delta);
        });
    for (const auto& [index, query] : task.rows) {
      const double moved = norm_of({by_delta.column(query), static_cast<size_t>(problem.head_dim)});
      store(index, dq.column(query), problem.scale,
            std::sqrt(squared_errors[query]) + sweep.held().terms[query]->delta_error * moved);
    }
  }

  void of_keys() const {
    const Problem& problem = context.problem;
    PairSweep sweep(context, task.tokens, false);
    const TokenColumns& queries = sweep.streamed();
    const PaddedMatrix dk(problem.head_dim, std::ssize(task.tokens));
    const PaddedMatrix dv(problem.v_head_dim, std::ssize(task.tokens));
    std::vector<double> dk_errors(task.tokens.size());
    std::vector<double> dv_errors(task.tokens.size());
    sweep.run(
        [&](int64_t key, int64_t query, const PairTerms& pair) {
          dk_errors[key] += pair.key_error * pair.key_error * queries.squared_scoring_norm(query);
          dv_errors[key] +=
              pair.weight_error * pair.weight_error * queries.squared_carried_norm(query);
          return Factors{pair.d_score, pair.used_weight};
        },
        [&] {
          sweep.add_weighted(queries.scoring_of(queries.all()), 0, dk);
          sweep.add_weighted(queries.carried_of(queries.all()), 1, dv);
        });
    for (const auto& [index, key] : task.rows) {
      if (rows[index].output == Output::dk) {
        store(index, dk.column(key), problem.scale, std::sqrt(dk_errors[key]));
      } else {
        store(index, dv.column(key), 1, std::sqrt(dv_errors[key]));
      }
    }
  }

  void of_sinks() const {
    for (const auto& [index, token] : task.rows) {
      double sum = 0;
      double squared_errors = 0;
      for (const RowId& query : queries_behind(context.problem, rows.subspan(index, 1))) {
        const QueryTerms& terms = *context.terms_of(query);
        sum += GradientRule::d_sink(terms);
        squared_errors += context.rule.sink_error(terms) * context.rule.sink_error(terms);
      }
      store(index, &sum, 1, std::sqrt(squared_errors));
    }
  }

  void of_mask() const {
    struct Head {
      std::vector<RowId> queries;
      std::vector<int64_t> rows;  // that each query adds to
    };
    std::map<std::pair<int64_t, int64_t>, Head> heads;
    for (const auto& [index, token] : task.rows) {
      for (const RowId& query : queries_behind(context.problem, rows.subspan(index, 1))) {
        Head& head = heads[{query.sequence, query.head}];
        head.queries.push_back(query);
        head.rows.push_back(index);
      }
    }
    for (const auto& [place, head] : heads) {
      const int64_t count = std::ssize(head.queries);
      for (int64_t first = 0; first < count; first += PairSweep::kMostHeld) {
        const int64_t held = std::min(PairSweep::kMostHeld, count - first);
        add_to_mask(std::span(head.queries).subspan(first, held), &head.rows[first]);
      }
    }
    for (const auto& [index, token] : task.rows)
      truth.stats[index].noise = std::sqrt(truth.stats[index].noise);
  }

  /// Leaves the squares of the errors in the noise.
  void add_to_mask(std::span<const RowId> queries, const int64_t* indices) const {
    PairSweep sweep(context, queries, true);
    sweep.run(
        [&](int64_t query, int64_t key, const PairTerms& pair) {
          values_of(indices[query])[sweep.streamed().tokens[key].query] += pair.d_logit;
          truth.stats[indices[query]].noise += pair.logit_error * pair.logit_error;
          return Factors{};
        },
        [] {});
  }

  void run() const {
    if (task.output == Output::dq) of_queries();
    if (goes_by_key(task.output)) of_keys();
    if (task.output == Output::d_sinks) of_sinks();
    if (task.output == Output::d_mask) of_mask();
    for (const auto& [index, token] : task.rows) {
      const RowId& row = rows[index];
      GradientStats& stats = truth.stats[index];
      for (const QueryRun& run : queries_summed_in(context.problem, row))
        stats.terms += run.queries.count();
      if (row.output == Output::dq) stats.terms = context.problem.keys_of(row).count();
      truth.budgets[index] =
          context.rule.budget(context.problem, row.output, std::ssize(truth.row(index)),
                              norm_of(truth.row(index)), stats);
    }
  }
};

}  // namespace

void GradientTruth::judge(size_t index, const RowId& id, std::span<const float> actual,
                          ErrorTally& tally) const {
  double squared_error = 0;
  double squared_truth = 0;
  for (size_t c = 0; const double expected : row(index)) {
    const double error = actual[c++] - expected;
    squared_error += error * error;
    squared_truth += expected * expected;
  }
  tally.add_squares(id, squared_error, squared_truth, budgets[index]);
}

GradientTruth gradient_oracle(const Problem& problem, Rounding rounding,
                              std::span<const RowId> rows, const InputSource& source,
                              const TermSource& terms) {
  SweepContext context{
      problem, source, *simd_level().math, {problem, rounding}, queries_behind(problem, rows), {}};
  context.terms =
      terms ? terms(context.queries) : query_terms(problem, rounding, context.queries, source);

  std::map<Output, int64_t> channels;
  for (const GradientRows& gradient : gradients_of(problem))
    channels[gradient.output] = gradient.channels;
  GradientTruth truth{{}, {0}, {}, {}};
  for (const RowId& row : rows)
    truth.starts.push_back(truth.starts.back() + channels.at(row.output));
  truth.values.resize(truth.starts.back());
  truth.stats.resize(rows.size());
  truth.budgets.resize(rows.size());
  const std::vector<GradientTask> tasks = gradient_tasks(problem, rows);
  parallel_for(std::ssize(tasks), [&](int64_t index) {
    GradientSums{context, rows, tasks[index], truth}.run();
  });
  return truth;
}

}  // namespace attndiff
