#include "oracles/attention_backward/row_terms.hpp"

#include <bit>

#include "oracles/attention_backward/pair_sweep.hpp"
#include "oracles/simd/simd_level.hpp"

namespace attndiff {
namespace {

constexpr int64_t kMostEdges = 2048;

KeyRange partners_in(const Problem& problem, const RowId& row) {
  return goes_by_key(row.output) ? queries_seeing(problem, row.sequence, {row.query, row.query + 1})
                                 : problem.keys_of(row);
}

}  // namespace

RowTerms::RowTerms(const Problem& problem, const RowId& row, int64_t step)
    : channels_(row.output == Output::dv ? problem.v_head_dim : problem.head_dim),
      heads_(goes_by_key(row.output)
                 ? KeyRange{row.head * problem.group(), (row.head + 1) * problem.group()}
                 : KeyRange{row.head, row.head + 1}) {
  const KeyRange partners = partners_in(problem, row);
  for (int64_t edge = partners.first; edge < partners.end; edge = (edge / step + 1) * step)
    edges_.push_back(edge);
  edges_.push_back(partners.end);
  sums_.resize(index(heads_.end, 0));
  if (row.output == Output::dq) by_delta.resize(channels_);
}

void RowTerms::add(const RowId& partner, double factor, const double* values) {
  const size_t edge = std::ranges::upper_bound(edges_, partner.query) - edges_.begin();
  double* sum = &sums_[index(partner.head, edge)];
  for (int64_t c = 0; c < channels_; ++c) sum[c] += factor * values[c];
}

void RowTerms::accumulate() {
  for (int64_t head = heads_.first; head < heads_.end; ++head) {
    for (size_t at = index(head, 1); at < index(head + 1, 0); ++at)
      sums_[at] += sums_[at - channels_];
  }
}

std::vector<RowTerms> row_terms(const Problem& problem, std::span<const RowId> rows,
                                const InputSource& source) {
  SweepContext context{
      problem, source, *simd_level().math, {problem, {}}, queries_behind(problem, rows), {}};
  context.terms = query_terms(problem, {}, context.queries, source);
  uint64_t step = 1;
  for (const RowId& row : rows) {
    step = std::max(
        step, std::bit_ceil(static_cast<uint64_t>(partners_in(problem, row).count() / kMostEdges)));
  }

  std::vector<RowTerms> all;
  for (const RowId& row : rows) {
    RowTerms& terms = all.emplace_back(problem, row, static_cast<int64_t>(step));
    const RowId token{row.sequence, row.head, row.query};
    PairSweep sweep(context, {&token, 1}, row.output == Output::dq);
    const TokenColumns& partners = sweep.streamed();
    const auto add = [&](int64_t /*held*/, int64_t index, const PairTerms& pair) {
      RowId partner = partners.tokens[index];
      if (row.output == Output::dq) partner.head = row.head;
      const double* scoring = partners.scoring.column(index);
      if (row.output == Output::dv) {
        terms.add(partner, pair.used_weight, partners.carried.column(index));
      } else {
        terms.add(partner, problem.scale * pair.d_score, scoring);
      }
      for (size_t c = 0; c < terms.by_delta.size(); ++c)
        terms.by_delta[c] -= problem.scale * pair.by_delta * scoring[c];
      return std::pair(0.0, 0.0);
    };
    sweep.run(add, [] {});
    terms.accumulate();
    if (row.output == Output::dq) terms.delta = sweep.held().terms.front()->delta;
  }
  return all;
}

}  // namespace attndiff
