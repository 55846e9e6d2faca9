#include "harness/operators/attention_backward/wrong_terms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "cases/attention_backward/gradient_rows.hpp"
#include "cases/text.hpp"
#include "oracles/attention_backward/row_terms.hpp"

namespace attndiff {
namespace {

constexpr size_t kMostRowsTried = 8;
constexpr size_t kMostExamples = 3;
/// Nearer to its budget, or in fewer channels, an error would fit many accounts by chance.
constexpr double kLeastTellingRatio = 3;
constexpr size_t kLeastTellingChannels = 8;
/// Of d_sinks, whose rows have one channel, and are tried only for one factor.
constexpr size_t kLeastTellingSinks = 4;

struct RowError {
  const JudgedRow& judged;

  int64_t channels() const { return std::ssize(judged.truth); }
  double error(int64_t c) const { return judged.actual[c] - judged.truth[c]; }

  /// Whether the error is that, give or take the row's budget.
  template <typename ErrorAt>
  bool errs_by(ErrorAt expected, double budgets = 1) const {
    double left = budgets * budgets * judged.allowance * judged.allowance;
    for (int64_t c = 0; c < channels() && left >= 0; ++c) {
      const double rest = error(c) - expected(c);
      left -= rest * rest;
    }
    return left >= 0;
  }

  /// The multiple of `direction` that is nearest to the error.
  double along(std::span<const double> direction) const {
    double product = 0;
    for (int64_t c = 0; c < channels(); ++c) product += error(c) * direction[c];
    return product / std::inner_product(direction.begin(), direction.end(), direction.begin(), 0.0);
  }
};

struct WrongRow : RowError {
  RowTerms terms;
};

/// The worst row comes first.
std::optional<RowAccount> account_by_factor(std::span<const JudgedRow* const> rows) {
  const std::string name = kind_of(rows.front()->id.output).name;
  const auto is_zero = [](const JudgedRow* row) {
    return std::ranges::count(row->actual, 0.0F) == std::ssize(row->actual);
  };
  if (std::ranges::all_of(rows, is_zero))
    return RowAccount{"gradient-terms-lost", "the wrong rows of " + name + " are zero"};
  const double extra = RowError{*rows.front()}.along(rows.front()->truth);
  const auto is_scaled = [&](const JudgedRow* row) {
    return RowError{*row}.errs_by([&](int64_t c) { return extra * row->truth[c]; },
                                  std::max(std::abs(1 + extra), 1.0));
  };
  if (!std::isfinite(extra) || !std::ranges::all_of(rows, is_scaled)) return std::nullopt;
  return RowAccount{"gradient-scaled",
                    fmt::format("{} is {:.3g} times the true one", name, 1 + extra)};
}

/// Terms that count not once, but `extra` times more.
struct TermRun {
  KeyRange positions;
  KeyRange heads;  // within the group
  double extra;
};

/// Between two of the row's edges.
bool fits_between(const WrongRow& row, size_t first, size_t end, KeyRange heads, double extra) {
  return row.errs_by([&](int64_t c) {
    double sum = 0;
    for (int64_t head = heads.first; head < heads.end; ++head) {
      const int64_t own = row.terms.heads().first + head;
      sum += row.terms.before(own, end, c) - row.terms.before(own, first, c);
    }
    return extra * sum;
  });
}

bool fits(const WrongRow& row, const TermRun& run) {
  const std::vector<int64_t>& edges = row.terms.edges();
  const auto edge_at = [&](int64_t position) {
    return std::min<size_t>(std::ranges::lower_bound(edges, position) - edges.begin(),
                            edges.size() - 1);
  };
  return fits_between(row, edge_at(run.positions.first), edge_at(run.positions.end), run.heads,
                      run.extra);
}

/// Terms of no weight fit on either side of a run, so the one that looks most like a tile is taken.
std::optional<TermRun> find_run(const WrongRow& row, KeyRange heads, double extra) {
  constexpr int kTileBits = 6;
  const std::vector<int64_t>& edges = row.terms.edges();
  const auto roundness = [&](size_t edge) {
    if (edge == 0 || edge + 1 == edges.size()) return kTileBits;
    return std::min(std::countr_zero(static_cast<uint64_t>(edges[edge])), kTileBits);
  };
  std::optional<TermRun> best;
  std::pair<int, int64_t> best_rank;
  for (size_t first = 0; first < edges.size(); ++first) {
    for (size_t end = first + 1; end < edges.size(); ++end) {
      const std::pair rank{std::min(roundness(first), roundness(end)), edges[first] - edges[end]};
      if ((best && rank <= best_rank) || !fits_between(row, first, end, heads, extra)) continue;
      best = {{edges[first], edges[end]}, heads, extra};
      best_rank = rank;
    }
  }
  return best;
}

/// The whole group, then all but its first or its last head, and then each head alone.
std::vector<KeyRange> head_choices(int64_t group) {
  constexpr int64_t kMostTriedAlone = 8;
  std::vector<KeyRange> choices = {{0, group}};
  if (group > 2) choices.insert(choices.end(), {{1, group}, {0, group - 1}});
  for (int64_t head = 0; group > 1 && head < std::min(group, kMostTriedAlone); ++head)
    choices.push_back({head, head + 1});
  return choices;
}

std::string range_text(std::string_view one, std::string_view several, KeyRange range) {
  return range.count() == 1 ? fmt::format("{} {}", one, range.first)
                            : fmt::format("{} {}..{}", several, range.first, range.end - 1);
}

/// One gradient's wrong rows, the worst first.
class WrongRows {
 public:
  explicit WrongRows(std::vector<WrongRow> rows)
      : rows_(std::move(rows)),
        output_(rows_.front().judged.id.output),
        name_(kind_of(output_).name),
        group_(rows_.front().terms.heads().count()) {}

  std::optional<RowAccount> account() const {
    for (const auto find : {&WrongRows::whole_heads, &WrongRows::runs, &WrongRows::delta}) {
      if (std::optional<RowAccount> found = (this->*find)()) return found;
    }
    return std::nullopt;
  }

 private:
  bool all_fit(const TermRun& run) const {
    return std::ranges::all_of(rows_, [&](const WrongRow& row) { return fits(row, run); });
  }

  std::string heads_text(KeyRange heads) const {
    return range_text("query head", "query heads", heads) + " of the " + with_commas(group_) +
           " in a group";
  }

  std::string positions_text(KeyRange positions) const {
    return output_ == Output::dq ? range_text("key", "keys", positions)
                                 : range_text("query", "queries", positions);
  }

  RowAccount miscounted(double extra, const std::string& terms) const {
    if (extra < 0) return {"gradient-terms-lost", name_ + " lacks the terms of " + terms};
    return {"gradient-terms-repeated", name_ + " holds twice the terms of " + terms};
  }

  std::optional<RowAccount> whole_heads() const {
    for (const KeyRange heads : head_choices(group_)) {
      for (const double extra : {-1.0, 1.0}) {
        if (heads.count() < group_ &&
            all_fit({{0, std::numeric_limits<int64_t>::max()}, heads, extra}))
          return miscounted(extra, heads_text(heads));
      }
    }
    return std::nullopt;
  }

  std::optional<RowAccount> runs() const {
    for (const KeyRange heads : head_choices(group_)) {
      for (const double extra : {-1.0, 1.0}) {
        if (std::optional<std::string> text = runs_text(heads, extra))
          return miscounted(extra,
                            *text + (heads.count() < group_ ? ", in " + heads_text(heads) : ""));
      }
    }
    return std::nullopt;
  }

  /// One run for all rows, or else one for each.
  std::optional<std::string> runs_text(KeyRange heads, double extra) const {
    std::vector<TermRun> found;
    for (const WrongRow& row : rows_) {
      const std::optional<TermRun> run = find_run(row, heads, extra);
      if (!run) return std::nullopt;
      found.push_back(*run);
    }
    const TermRun widest =
        std::ranges::max(found, {}, [](const TermRun& run) { return run.positions.count(); });
    if (all_fit(widest)) return positions_text(widest.positions);
    std::vector<std::string> examples;
    for (size_t i = 0; i < std::min(found.size(), kMostExamples); ++i) {
      examples.push_back(fmt::format("{} for {} {}", positions_text(found[i].positions),
                                     kind_of(output_).position, rows_[i].judged.id.query));
    }
    return "a run that differs by row (" + join(examples, ", ") + ")";
  }

  std::optional<RowAccount> delta() const {
    const auto moves_with_delta = [](const WrongRow& row) {
      const double shift = row.along(row.terms.by_delta);
      // The rounding of dS grows with the error in D.
      return std::isfinite(shift) &&
             row.errs_by([&](int64_t c) { return shift * row.terms.by_delta[c]; },
                         1 + row.judged.ratio / 64);
    };
    if (output_ != Output::dq || !std::ranges::all_of(rows_, moves_with_delta)) return std::nullopt;
    const WrongRow& worst = rows_.front();
    return RowAccount{
        "wrong-delta",
        fmt::format("dq has a wrong D, the sum of d_out times out: {:.3g} in place of {:.3g} in "
                    "sequence {}, head {}, query {}",
                    worst.terms.delta + worst.along(worst.terms.by_delta), worst.terms.delta,
                    worst.judged.id.sequence, worst.judged.id.head, worst.judged.id.query)};
  }

  std::vector<WrongRow> rows_;
  Output output_;
  std::string name_;
  int64_t group_;
};

/// The worst row, and others evenly spread over the rest. None if any is not finite.
std::vector<const JudgedRow*> telling_rows(const InspectedOutput& output) {
  std::vector<const JudgedRow*> all;
  for (const JudgedRow& row : output.rows) {
    if (!std::isfinite(row.ratio)) return {};
    if (row.ratio >= kLeastTellingRatio) all.push_back(&row);
  }
  if (all.empty() ||
      (output.output == Output::d_sinks ? all.size() < kLeastTellingSinks
                                        : all.front()->truth.size() < kLeastTellingChannels))
    return {};
  const auto worst = std::ranges::max_element(all, {}, &JudgedRow::ratio);
  std::vector<const JudgedRow*> chosen = {*worst};
  all.erase(worst);
  const size_t others = std::min(all.size(), kMostRowsTried - 1);
  for (size_t i = 0; i < others; ++i)
    chosen.push_back(all[i * (all.size() - 1) / std::max<size_t>(others - 1, 1)]);
  return chosen;
}

std::optional<RowAccount> account_for(const Problem& problem, const InputSource& source,
                                      const InspectedOutput& output) {
  const std::vector<const JudgedRow*> chosen = telling_rows(output);
  if (chosen.empty()) return std::nullopt;
  std::optional<RowAccount> found = account_by_factor(chosen);
  if (!found && !kind_of(output.output).may_sum_sequences) {
    std::vector<RowId> ids(chosen.size());
    std::ranges::transform(chosen, ids.begin(), &JudgedRow::id);
    std::vector<WrongRow> rows;
    for (RowTerms& terms : row_terms(problem, ids, source))
      rows.push_back({{*chosen[rows.size()]}, std::move(terms)});
    found = WrongRows(std::move(rows)).account();
  }
  if (found) found->rows = std::ssize(chosen);
  return found;
}

bool has_wrong_row(const InspectedOutput& output) {
  return std::ranges::any_of(output.rows, [](const JudgedRow& row) { return !(row.ratio <= 1); });
}

}  // namespace

std::optional<RowAccount> account_for_gradients(const Problem& problem, const InputSource& source,
                                                std::span<const InspectedOutput> outputs) {
  std::optional<RowAccount> whole;
  for (const InspectedOutput& output : outputs) {
    if (!has_wrong_row(output)) continue;
    std::optional<RowAccount> own = account_for(problem, source, output);
    if (!whole && !own) return std::nullopt;
    if (!whole) {
      whole = std::move(own);
    } else if (own) {
      whole->text += "; " + own->text;
      whole->rows += own->rows;
    }
  }
  return whole;
}

const char* why_no_account(std::span<const InspectedOutput> outputs) {
  const auto first = std::ranges::find_if(outputs, has_wrong_row);
  if (first == outputs.end() || telling_rows(*first).empty())
    return "The wrong rows are not finite, too short or too near their budget to show a cause.";
  if (kind_of(first->output).may_sum_sequences) return "No wrong factor gives the wrong rows.";
  return "No run of lost or repeated terms, and no wrong factor or D, gives the wrong rows.";
}

}  // namespace attndiff
