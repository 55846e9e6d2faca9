#include "reports/summary/separating_axes.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "cases/text.hpp"
#include "reports/summary/axis_condition.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

/// With more, any set of failures can be described, and the description says nothing.
constexpr size_t kMostGroups = 4;
constexpr size_t kMostConditions = 4;
constexpr size_t kMostTwins = 2;
/// A long rule that covers few failures only lists them.
constexpr int64_t kFailuresForEachOfManyConditions = 3;

using Conjunction = std::vector<AxisCondition>;

/// One implementation's results.
struct Outcomes {
  std::vector<uint32_t> rows;
  std::vector<bool> failed;
};

using OutcomesByName = std::map<std::string, Outcomes>;

/// One implementation's results, by the axes that vary among them.
class Separator {
 public:
  using Rows = std::vector<uint32_t>;

  Separator(const StoredResults& results, const Outcomes& outcomes) : failed_(outcomes.failed) {
    add_columns(results, outcomes.rows);
    open_.resize(failed_.size());
    std::iota(open_.begin(), open_.end(), 0);
  }

  OutcomeCounts remaining() const { return count(open_); }

  /// The next group: its failures are taken out, and its passes stay to test later groups.
  std::optional<FailureGroup> take_group() {
    const Conjunction conditions = pruned(grow());
    if (conditions.empty()) return std::nullopt;
    const OutcomeCounts counts = count(meeting(conditions));
    const int64_t length = std::ssize(conditions);
    const int64_t least_failures = length * (length > 2 ? kFailuresForEachOfManyConditions : 1);
    if (counts.failures < least_failures || counts.passes > counts.failures) return std::nullopt;
    std::vector<std::string> texts;
    for (size_t i = 0; i < conditions.size(); ++i)
      texts.push_back(conditions[i].text() + twins_text(conditions, i));
    std::erase_if(open_, [&](size_t row) { return failed_[row] && meets(row, conditions); });
    return FailureGroup{{}, join(texts, " and "), counts.failures, counts.passes};
  }

 private:
  struct Column {
    const Axis* axis;
    std::vector<int64_t> values;  // in rising order
    /// For each row the index of its value, in one of the two. Most axes have few values.
    std::vector<uint8_t> narrow{};
    std::vector<uint32_t> wide{};

    size_t index_of_row(size_t row) const { return wide.empty() ? narrow[row] : wide[row]; }
  };

  void add_columns(const StoredResults& results, const Rows& rows) {
    const std::vector<const Axis*> axes = results.varying_axes(rows);
    std::vector<std::unordered_set<int64_t>> seen(axes.size());
    for (const uint32_t row : rows) {
      const Case c = results[row].axes();
      for (size_t i = 0; i < axes.size(); ++i) seen[i].insert(axes[i]->value_in(c));
    }
    for (size_t i = 0; i < axes.size(); ++i) {
      Column& column = columns_.emplace_back(Column{axes[i], {seen[i].begin(), seen[i].end()}});
      std::ranges::sort(column.values);
      if (std::in_range<uint8_t>(column.values.size())) {
        column.narrow.resize(rows.size());
      } else {
        column.wide.resize(rows.size());
      }
    }
    for (size_t row = 0; row < rows.size(); ++row) {
      const Case c = results[rows[row]].axes();
      for (Column& column : columns_) {
        const auto index = std::ranges::lower_bound(column.values, column.axis->value_in(c)) -
                           column.values.begin();
        if (column.wide.empty()) {
          column.narrow[row] = static_cast<uint8_t>(index);
        } else {
          column.wide[row] = static_cast<uint32_t>(index);
        }
      }
    }
  }

  bool meets(size_t row, const Conjunction& conditions) const {
    return std::ranges::all_of(conditions, [&](const AxisCondition& condition) {
      const Column& column = *std::ranges::find(columns_, condition.axis, &Column::axis);
      return condition.holds_for(column.values[column.index_of_row(row)]);
    });
  }

  Rows meeting(const Conjunction& conditions) const {
    Rows rows = open_;
    std::erase_if(rows, [&](size_t row) { return !meets(row, conditions); });
    return rows;
  }

  OutcomeCounts count(const Rows& rows) const {
    const int64_t failures = std::ranges::count_if(rows, [&](size_t row) { return failed_[row]; });
    return {failures, std::ssize(rows) - failures};
  }

  std::vector<CountedCondition> candidates(const Column& column, const Rows& rows) const {
    std::vector<OutcomeCounts> counts(column.values.size());
    for (const size_t row : rows) {
      OutcomeCounts& entry = counts[column.index_of_row(row)];
      ++(failed_[row] ? entry.failures : entry.passes);
    }
    return conditions_on(*column.axis, column.values, counts);
  }

  /// Adds the condition of the greatest information gain, as in Quinlan's FOIL, until no pass is
  /// left.
  Conjunction grow() const {
    const auto log_share = [](OutcomeCounts counts) {
      return std::log(static_cast<double>(counts.failures) /
                      static_cast<double>(counts.failures + counts.passes));
    };
    Conjunction conditions;
    while (conditions.size() < kMostConditions) {
      const Rows rows = meeting(conditions);
      const double before = log_share(count(rows));
      std::optional<AxisCondition> best;
      double best_gain = 0;
      for (const Column& column : columns_) {
        for (const auto& [condition, counts] : candidates(column, rows)) {
          const double gain = static_cast<double>(counts.failures) * (log_share(counts) - before);
          if (gain <= best_gain + 1e-9) continue;
          best = condition;
          best_gain = gain;
        }
      }
      if (!best) break;
      conditions.push_back(*best);
    }
    return conditions;
  }

  static Conjunction without(Conjunction conditions, size_t index) {
    conditions.erase(conditions.begin() + static_cast<std::ptrdiff_t>(index));
    return conditions;
  }

  /// A later condition may do an earlier one's work. What is left goes in the axis table's order.
  Conjunction pruned(Conjunction conditions) const {
    const int64_t passes = count(meeting(conditions)).passes;
    for (size_t i = conditions.size(); i-- > 0;) {
      Conjunction fewer = without(conditions, i);
      if (count(meeting(fewer)).passes == passes) conditions = std::move(fewer);
    }
    std::ranges::sort(conditions, {}, [](const AxisCondition& condition) {
      return std::tuple(condition.axis, condition.relation, condition.operand);
    });
    return conditions;
  }

  /// Where two axes only ever change together, these results cannot say which of them matters.
  std::string twins_text(const Conjunction& conditions, size_t index) const {
    const Rows chosen = meeting(conditions);
    const OutcomeCounts chosen_counts = count(chosen);
    const Rows rows = meeting(without(conditions, index));
    std::vector<std::string> twins;
    for (const Column& column : columns_) {
      if (column.axis == conditions[index].axis || twins.size() == kMostTwins) continue;
      for (const CountedCondition& twin : candidates(column, rows)) {
        if (twin.meeting != chosen_counts) continue;
        const Conjunction alone = {twin.condition};
        if (!std::ranges::all_of(chosen, [&](size_t row) { return meets(row, alone); })) continue;
        twins.push_back(twin.condition.text());
        break;
      }
    }
    return twins.empty() ? "" : " (or " + join(twins, ", or ") + ")";
  }

  std::vector<bool> failed_;
  std::vector<Column> columns_;
  Rows open_;
};

std::vector<FailureGroup> groups_of(const StoredResults& results, const OutcomesByName& outcomes) {
  std::vector<FailureGroup> groups;
  for (const auto& [name, own] : outcomes) {
    if (std::ranges::count(own.failed, true) == 0) continue;
    Separator separator(results, own);
    for (size_t i = 0; i < kMostGroups && separator.remaining().failures > 0; ++i) {
      std::optional<FailureGroup> group = separator.take_group();
      if (!group) break;
      group->implementation = name;
      groups.push_back(std::move(*group));
    }
    const auto [failures, passes] = separator.remaining();
    if (failures == 0) continue;
    groups.push_back(
        {name, passes == 0 ? "every case tested" : "no simple rule", failures, passes});
  }
  return groups;
}

}  // namespace

Camp camp_under(const FailurePolicy& policy, const StoredResult& result) {
  if (policy.fails(result.verdict())) return Camp::failure;
  return result.kind->was_tested ? Camp::pass : Camp::none;
}

std::vector<FailureGroup> separating_axes(const StoredResults& results, const CampOf& camp_of) {
  OutcomesByName outcomes;
  for (const StoredResult& result : results) {
    const Camp camp = camp_of(result);
    if (camp == Camp::none) continue;
    Outcomes& own = outcomes[result.implementation()];
    own.rows.push_back(result.row);
    own.failed.push_back(camp == Camp::failure);
  }
  return groups_of(results, outcomes);
}

std::string separating_axes_text(std::span<const FailureGroup> groups) {
  if (groups.empty()) return {};
  std::vector<std::vector<std::string>> rows = {{"implementation", "fail", "pass", "where"}};
  for (const FailureGroup& group : groups) {
    rows.push_back({group.implementation, with_commas(group.failures), with_commas(group.passes),
                    group.condition});
  }
  return "What separates the failures from the passes\n" + table_text(rows, "lrrl") + "\n";
}

}  // namespace attndiff
