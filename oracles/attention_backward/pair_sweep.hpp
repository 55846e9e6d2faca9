#pragma once

#include <algorithm>

#include "cases/attention_backward/gradient_rows.hpp"
#include "oracles/attention_backward/gradient_rule.hpp"
#include "oracles/simd/padded_matrix.hpp"
#include "oracles/softmax/eigen_oracle.hpp"
#include "runtime/stop_signal.hpp"

namespace attndiff {

/// What every task of one call of the gradient oracle reads.
struct SweepContext {
  const Problem& problem;
  const InputSource& source;
  const BlockMath& math;
  GradientRule rule;
  std::vector<RowId> queries;  // in order
  std::vector<QueryTerms> terms;

  /// Those of a query that is in the list.
  const QueryTerms* terms_of(const RowId& query) const {
    return terms.data() + (std::ranges::lower_bound(queries, query) - queries.begin());
  }
};

/// Queries with their dO, or keys with their values. Each token is a column.
struct TokenColumns {
  TokenColumns(const SweepContext& shared, bool holds_queries, int64_t most)
      : context(shared),
        are_queries(holds_queries),
        scoring(shared.problem.head_dim, padded_count(most)),
        carried(shared.problem.v_head_dim, padded_count(most)),
        squared_norms(most, 2) {}

  void read(std::span<const RowId> given) {
    tokens.assign(given.begin(), given.end());
    terms.clear();
    carried_norms.clear();
    for (int64_t i = 0; const RowId& token : tokens) {
      const auto read_one = [&](Role role, const PaddedMatrix& to) {
        context.source.read(role, token.sequence, token.head, token.query, to.column(i));
      };
      read_one(are_queries ? Role::q : Role::k, scoring);
      read_one(are_queries ? Role::d_out : Role::v, carried);
      if (are_queries) terms.push_back(context.terms_of(token));
      ++i;
    }
    context.math.squared_column_norms(scoring_of(all()), squared_norms.column(0));
    context.math.squared_column_norms(carried_of(all()), squared_norms.column(1));
    for (int64_t i = 0; i < all().end; ++i)
      carried_norms.push_back(std::sqrt(squared_norms.column(1)[i]));
  }

  KeyRange all() const { return {0, std::ssize(tokens)}; }
  Columns scoring_of(KeyRange range) const {
    return scoring.block(0, range.first, context.problem.head_dim, range.count());
  }
  Columns carried_of(KeyRange range) const {
    return carried.block(0, range.first, context.problem.v_head_dim, range.count());
  }
  double squared_scoring_norm(int64_t index) const { return squared_norms.column(0)[index]; }
  double squared_carried_norm(int64_t index) const { return squared_norms.column(1)[index]; }

  const SweepContext& context;
  bool are_queries;
  std::vector<RowId> tokens;
  std::vector<const QueryTerms*> terms;
  PaddedMatrix scoring;  // q or k
  PaddedMatrix carried;  // dO or v
  PaddedMatrix squared_norms;
  std::vector<double> carried_norms;
};

/// Holds a few queries, or a few keys, and streams past them all the tokens of the other kind that
/// they pair with. So memory does not grow with length.
class PairSweep {
 public:
  static constexpr int64_t kMostHeld = 96;

  /// The tokens share a sequence and a KV head, and come in order of position.
  PairSweep(const SweepContext& context, std::span<const RowId> tokens, bool are_queries)
      : context_(context),
        problem_(context.problem),
        partners_(partners_of(problem_, tokens, are_queries)),
        block_(
            std::clamp<int64_t>(partners_.back().end - partners_.front().first, 1, kKeysInBlock)),
        held_(context, are_queries, std::ssize(tokens)),
        streamed_(context, !are_queries, block_),
        turned_(block_, padded_count(std::max(problem_.head_dim, problem_.v_head_dim))),
        dots_(block_, std::ssize(tokens)),
        d_weights_(block_, std::ssize(tokens)),
        product_(std::max(problem_.head_dim, problem_.v_head_dim), std::ssize(tokens)) {
    held_.read(tokens);
  }

  const TokenColumns& held() const { return held_; }
  const TokenColumns& streamed() const { return streamed_; }

  /// Calls `on_pair(held index, streamed index, terms)` for each pair that has any weight. It
  /// returns two factors, which add_weighted() may use in the `on_block()` that ends each block.
  template <typename OnPair, typename OnBlock>
  void run(OnPair on_pair, OnBlock on_block) {
    const RowId& first = held_.tokens.front();
    const int64_t group = problem_.group();
    const KeyRange heads = held_.are_queries
                               ? KeyRange{first.head / group, first.head / group + 1}
                               : KeyRange{first.head * group, (first.head + 1) * group};
    for (int64_t head = heads.first; head < heads.end; ++head) {
      active_ = {0, 0};
      for (KeyRange block{0, 0}; advance(block);) {
        throw_if_interrupted();
        stream(first.sequence, head, block);
        visit_pairs(on_pair);
        on_block();
      }
    }
  }

  /// Adds to each held token's column of `sums` the block's columns, times factor 0 or 1.
  void add_weighted(const Columns& columns, size_t factor, const PaddedMatrix& sums) const {
    const PaddedMatrix& weights = factors_[factor];
    context_.math.multiply(1, columns, weights.block(0, 0, columns.count, active_.count()),
                           product_.block(0, 0, columns.rows, active_.count()));
    for (int64_t i = 0; i < active_.count(); ++i)
      context_.math.add_columns(product_.block(0, i, columns.rows, 1),
                                sums.column(active_.first + i));
  }

 private:
  /// A smaller weight is far below every budget, and subnormal arithmetic is slow.
  static constexpr double kLeastExponent = -200;

  /// Neither end of them falls from one token to the next.
  static std::vector<KeyRange> partners_of(const Problem& problem, std::span<const RowId> tokens,
                                           bool are_queries) {
    std::vector<KeyRange> partners;
    for (const RowId& token : tokens) {
      partners.push_back(
          are_queries ? problem.keys_of(token)
                      : queries_seeing(problem, token.sequence, {token.query, token.query + 1}));
    }
    return partners;
  }

  /// To the next positions that any held token pairs with, and to those tokens. False at the end.
  bool advance(KeyRange& block) {
    const int64_t count = std::ssize(partners_);
    while (active_.first < count &&
           (partners_[active_.first].end <= block.end || partners_[active_.first].count() == 0))
      ++active_.first;
    if (active_.first == count) return false;
    block.first = std::max(block.end, partners_[active_.first].first);
    while (active_.end < count && partners_[active_.end].first < block.first + block_)
      ++active_.end;
    block.end = std::min(block.first + block_, partners_[active_.end - 1].end);
    return true;
  }

  /// Reads the block, and takes q.k and dO.v of each of its tokens with each active one.
  void stream(int64_t sequence, int64_t head, KeyRange block) {
    std::vector<RowId> tokens;
    for (int64_t at = block.first; at < block.end; ++at) tokens.push_back({sequence, head, at});
    streamed_.read(tokens);
    const auto multiply = [&](double factor, const Columns& many, const Columns& few,
                              const PaddedMatrix& result) {
      const Columns turned = turned_.block(0, 0, many.count, many.rows);
      context_.math.transpose(many, turned);
      context_.math.multiply(factor, turned, few, result.block(0, 0, many.count, few.count));
    };
    multiply(problem_.scale, streamed_.scoring_of(streamed_.all()), held_.scoring_of(active_),
             dots_);
    multiply(1, streamed_.carried_of(streamed_.all()), held_.carried_of(active_), d_weights_);
    for (const PaddedMatrix& weights : factors_) {
      for (int64_t i = 0; i < active_.count(); ++i)
        std::fill_n(weights.column(i), block.count(), 0);
    }
  }

  template <typename OnPair>
  void visit_pairs(OnPair& on_pair) {
    const bool holds_queries = held_.are_queries;
    const TokenColumns& queries = holds_queries ? held_ : streamed_;
    const TokenColumns& keys = holds_queries ? streamed_ : held_;
    const KeyRange query_indices = holds_queries ? active_ : streamed_.all();
    const std::vector<KeyRange> runs = adjacent_runs(keys, holds_queries ? keys.all() : active_);
    for (int64_t i = query_indices.first; i < query_indices.end; ++i) {
      const RowId& query = queries.tokens[i];
      const KeyRange visible = problem_.keys_of(query);
      const int64_t own = own_key(problem_.mask, problem_.sequences[query.sequence], query.query);
      const double slope = problem_.slope_of(query.head);
      for (const KeyRange& run : runs) {
        const int64_t start = keys.tokens[run.first].query;
        const KeyRange seen{std::max(visible.first, start),
                            std::min(visible.end, start + run.count())};
        if (seen.count() == 0) continue;
        read_side_inputs(query, seen);
        for (int64_t key = seen.first; key < seen.end; ++key) {
          const int64_t j = run.first + key - start;
          const int64_t held = holds_queries ? i : j;
          const int64_t streamed = holds_queries ? j : i;
          const int64_t column = held - active_.first;
          const double score = problem_.capped(dots_.column(column)[streamed]);
          const double logit =
              score - slope * static_cast<double>(std::abs(own - key)) + biases_[key - seen.first];
          const double exponent = logit - queries.terms[i]->log_sum_exp;
          if (std::isinf(logit) || exponent < kLeastExponent) continue;
          const double tanh = problem_.softcap > 0 ? score / problem_.softcap : 0;
          const Pair pair{.weight = std::exp(exponent),
                          .d_out_value = d_weights_.column(column)[streamed],
                          .value_norm = keys.carried_norms[j],
                          .cap_slope = 1 - tanh * tanh,
                          .kept = kept_[key - seen.first]};
          const auto [first, second] =
              on_pair(held, streamed, context_.rule.pair_terms(*queries.terms[i], pair));
          factors_[0].column(column)[streamed] = first;
          factors_[1].column(column)[streamed] = second;
        }
      }
    }
  }

  /// The indices, cut wherever the positions skip one.
  static std::vector<KeyRange> adjacent_runs(const TokenColumns& keys, KeyRange indices) {
    std::vector<KeyRange> runs;
    for (int64_t j = indices.first; j < indices.end; ++j) {
      if (runs.empty() || keys.tokens[j].query != keys.tokens[j - 1].query + 1)
        runs.push_back({j, j});
      ++runs.back().end;
    }
    return runs;
  }

  void read_side_inputs(const RowId& query, KeyRange keys) {
    biases_.assign(keys.count(), 0);
    kept_.assign(keys.count(), 1);
    if (context_.source.add_mask) context_.source.add_mask(query, keys, biases_.data());
    if (context_.source.drop) context_.source.drop(query, keys, kept_.data());
  }

  const SweepContext& context_;
  const Problem& problem_;
  std::vector<KeyRange> partners_;  // of each held token
  int64_t block_;                   // the most tokens that are streamed at once
  TokenColumns held_;
  TokenColumns streamed_;
  PaddedMatrix turned_;
  /// These have a row for each streamed token, and a column for each active one.
  PaddedMatrix dots_;
  PaddedMatrix d_weights_;
  std::array<PaddedMatrix, 2> factors_{PaddedMatrix(block_, std::ssize(partners_)),
                                       PaddedMatrix(block_, std::ssize(partners_))};
  PaddedMatrix product_;
  KeyRange active_{0, 0};  // the held tokens that pair with the block
  std::vector<double> biases_;
  std::vector<double> kept_;
};

}  // namespace attndiff
