#include "harness/explain/rules/description.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>

#include "cases/text.hpp"
#include "harness/explain/error_map.hpp"
#include "harness/explain/rules/facets.hpp"
#include "harness/explain/rules/rule_trials.hpp"
#include "harness/process/interruption.hpp"

namespace attndiff::explain {
namespace {

constexpr size_t kMostRulesRanked = 32;
/// The worst row of a specimen whose weights were not read.
struct UnreadRow {
  explicit UnreadRow(const Sample& sample)
      : scorer(sample.problem), reading(sample, scorer, sample.worst_row()) {}

  Scorer scorer;
  RowReading reading;

  bool is_given_by(const Rule& rule) const {
    RowModel model = reading.truth();
    rule.apply(reading, reading.truth(), model);
    return reading.reproduces(model);
  }
};

bool has_same_shape(const Sample& a, const Sample& b) {
  Case other = b.axes;
  other.inputs = a.axes.inputs;
  other.seed = a.axes.seed;
  other.dtype = a.axes.dtype;
  return other == a.axes && a.problem.sequences == b.problem.sequences &&
         a.axes.layout != Layout::paged;
}

/// Empty if the wrong rows are everywhere.
std::string where_text(const Sample& sample) {
  const ErrorMap map = map_errors(sample);
  std::vector<std::string> places;
  for (const auto& [noun, spread] : {std::pair{"sequences ", &map.sequences},
                                     {"heads ", &map.heads},
                                     {"queries ", &map.queries}}) {
    if (std::ssize(spread->wrong) < spread->checked) places.push_back(noun + spread->text());
  }
  const int64_t queries = sample.problem.longest().q;
  for (const int64_t tile : {128, 64, 32, 16}) {
    if (queries < tile || map.queries.wrong.front() != queries / tile * tile ||
        map.queries.wrong.back() + 1 != queries)
      continue;
    places.back() += fmt::format(", the last, partial tile of {}", tile);
    break;
  }
  return places.empty() ? "" : "; the wrong rows are in " + join(places, " and ");
}

class Describer {
 public:
  Describer(const ReadCalls& calls, std::span<const Specimen> specimens) : calls_(calls) {
    for (const Specimen& specimen : specimens) {
      const Sample& sample = specimen.worst();
      const double ratio = sample.output_ratios[sample.worst_row()];
      if (ratio >= kTellingRatio && std::isfinite(ratio)) unread_.emplace_back(sample);
    }
  }

  std::optional<Description> describe() {
    for (Rule& rule : proposed_rules(calls_, Base::truth)) {
      Standing standing{std::move(rule)};
      for (const auto& call : calls_) {
        if (holds_in_call(standing.rule, *call, Base::truth)) standing.calls.push_back(call.get());
      }
      if (!standing.calls.empty()) standings_.push_back(std::move(standing));
    }
    for (const auto& call : calls_) {
      const auto has_call = [&](const Standing& s) {
        return std::ranges::count(s.calls, call.get()) > 0;
      };
      if (std::ranges::any_of(standings_, has_call) || is_fitted(*call))
        described_.push_back(call.get());
    }
    if (2 * described_.size() < calls_.size() || described_.empty()) return std::nullopt;
    if (are_all_zero())
      std::erase_if(standings_, [](const Standing& s) { return s.rule.name == "keys-lost"; });
    std::optional<Description> found = by_one_rule();
    if (!found && !are_all_zero()) found = facet_by_facet();
    if (found && has_zero_channels())
      found->account.text += fmt::format("; and the output's channels from {} on are zero",
                                         calls_.front()->channels());
    return found;
  }

 private:
  struct Standing {
    Rule rule;
    std::vector<const ReadCall*> calls{};
    int64_t specimens = 0;
    int64_t right_rows_missed = 0;
    const ReadCall* missed_in = nullptr;
  };

  /// The same rule in every call, or else one of the same name with each call's own numbers.
  std::vector<Standing> candidates() const {
    std::vector<Standing> found;
    std::ranges::copy_if(standings_, std::back_inserter(found),
                         [&](const Standing& s) { return s.calls.size() == described_.size(); });
    if (!found.empty()) return found;
    for (const Standing& standing : standings_) {
      const std::set<const ReadCall*> covered = calls_under(standing.rule.name);
      // Any one row's keys can be named in many ways.
      const bool is_of_keys =
          standing.rule.facet == Facet::keys || standing.rule.facet == Facet::factors;
      if (2 * covered.size() > described_.size() && standing.calls.front() == described_.front() &&
          standing.calls.front()->wrong_rows() > 1 &&
          (!is_of_keys || standing.rule.needs_guide || places_in({standing.calls.front()}) > 2 ||
           standing.rule.name == "chunks-misplaced"))
        found.push_back(standing);
    }
    return found;
  }

  bool has_zero_channels() const {
    return calls_.front()->channels() < calls_.front()->sample().problem.v_head_dim;
  }

  std::set<const ReadCall*> calls_under(const std::string& name) const {
    std::set<const ReadCall*> covered;
    for (const Standing& standing : standings_) {
      if (standing.rule.name == name) covered.insert(standing.calls.begin(), standing.calls.end());
    }
    return covered;
  }

  /// Then it says nothing more that their keys are lost.
  bool are_all_zero() const {
    return std::ranges::all_of(calls_, [](const auto& call) {
      return std::ranges::all_of(call->rows(), [](const RowReading& row) {
        return !row.is_wrong() || row.cells().empty();
      });
    });
  }

  std::optional<Description> by_one_rule() const {
    std::vector<Standing> found = candidates();
    found.resize(std::min(found.size(), kMostRulesRanked));
    for (Standing& standing : found) {
      throw_if_interrupted();
      for (const UnreadRow& row : unread_) {
        if (found.size() > 1 && !standing.rule.needs_guide && row.is_given_by(standing.rule))
          ++standing.specimens;
      }
      for (const ReadCall* call : standing.calls) {
        for (size_t row = call->wrong_rows(); row < call->rows().size(); ++row) {
          if (holds_in_row(standing.rule, *call, row, Base::truth)) continue;
          if (standing.right_rows_missed++ == 0) standing.missed_in = call;
        }
      }
    }
    // Some rule gives any few rows. So one that is wrong about others must give many.
    std::erase_if(found, [&](const Standing& s) {
      return s.rule.facet == Facet::keys && s.right_rows_missed > 0 &&
             (are_all_zero() || (s.rule.name == "edge-of-other-query" && places_in(s.calls) <= 3));
    });
    if (found.empty()) return std::nullopt;
    const auto rank = [](const Standing& s) {
      return std::tuple(-std::ssize(s.calls), -s.specimens, s.right_rows_missed);
    };
    std::ranges::stable_sort(found, {}, rank);
    const Standing& best = found.front();
    const Sample& sample =
        (best.missed_in != nullptr ? best.missed_in : best.calls.front())->sample();
    Description description{
        account_for(best.rule.name, best.rule.text + best.rule.instance, sample)};
    Account& account = description.account;
    account.specimens = std::ssize(calls_under(best.rule.name));
    account.is_steady = best.calls.size() == described_.size() && best.right_rows_missed == 0;
    if (best.right_rows_missed > 0) {
      account.weakest_fit = Fit::partial;
      account.text = "in some rows only, " + account.text + where_text(sample);
    }
    const auto rival = std::ranges::find_if(found, [&](const Standing& other) {
      return rank(other) == rank(best) && other.rule.name != best.rule.name &&
             !other.rule.name.starts_with("keys-");
    });
    if (rival != found.end() && best.rule.facet == Facet::keys && places_in(described_) <= 2)
      account.text += "; or, which no failing case tells from that, " + rival->rule.text;
    description.is_contradicted =
        !best.rule.needs_guide && account.is_steady && !has_zero_channels() &&
        std::ranges::any_of(unread_, [&](const UnreadRow& row) {
          return has_same_shape(sample, row.reading.sample()) && !row.is_given_by(best.rule);
        });
    return description;
  }

  Account account_for(std::string name, std::string text, const Sample& sample) const {
    return {.name = std::move(name),
            .text = std::move(text),
            .axes = sample.axes,
            .specimens = std::ssize(described_),
            .fit = Fit::full,
            .is_measured = true};
  }

  std::optional<Description> facet_by_facet() {
    std::erase_if(described_, [](const ReadCall* call) { return !is_fitted(*call); });
    if (2 * described_.size() < calls_.size()) return std::nullopt;
    const std::optional<Departure> said = describe_facets(calls_, described_);
    if (!said) return std::nullopt;
    const Sample& shown = described_.front()->sample();
    Account account = account_for(said->name, said->text + where_text(shown), shown);
    account.weakest_fit = Fit::by_row;
    return Description{account};
  }

  const ReadCalls& calls_;
  std::deque<UnreadRow> unread_;
  std::vector<Standing> standings_;
  std::vector<const ReadCall*> described_;
};

}  // namespace

std::optional<Description> describe(const ReadCalls& calls, std::span<const Specimen> specimens) {
  return Describer(calls, specimens).describe();
}

}  // namespace attndiff::explain
