#include "reports/summary/axis_condition.hpp"

#include "cases/text.hpp"

namespace attndiff {
namespace {

/// Tiles and pages. Among fewer values than this, a multiple is a coincidence.
constexpr int64_t kLeastTile = 8;
constexpr int64_t kMostTile = 256;
constexpr size_t kLeastValuesForTiles = 4;

OutcomeCounts plus(OutcomeCounts a, OutcomeCounts b) {
  return {a.failures + b.failures, a.passes + b.passes};
}

OutcomeCounts minus(OutcomeCounts a, OutcomeCounts b) {
  return {a.failures - b.failures, a.passes - b.passes};
}

}  // namespace

bool is_number_of(const Axis& axis, int64_t value) {
  return axis.takes.kind == AxisKind::integer && find_word(axis, value) == nullptr;
}

bool AxisCondition::holds_for(int64_t value) const {
  if (relation == Relation::is) return value == operand;
  if (relation == Relation::is_not) return value != operand;
  if (!is_number_of(*axis, value)) return false;
  if (relation == Relation::at_least) return value >= operand;
  if (relation == Relation::at_most) return value <= operand;
  return (value % operand == 0) == (relation == Relation::multiple_of);
}

std::string AxisCondition::text() const {
  const std::string name(axis->name);
  const std::string value =
      is_number_of(*axis, operand) ? with_commas(operand) : value_text(*axis, operand);
  switch (relation) {
    case Relation::at_least:
      return name + " >= " + value;
    case Relation::at_most:
      return name + " <= " + value;
    case Relation::is:
      return name + " = " + value;
    case Relation::is_not:
      return name + " is not " + value;
    default:
      return name + (relation == Relation::multiple_of ? " is" : " is not") + " a multiple of " +
             value;
  }
}

std::vector<CountedCondition> conditions_on(const Axis& axis, const std::vector<int64_t>& values,
                                            const std::vector<OutcomeCounts>& counts) {
  using Relation = AxisCondition::Relation;
  std::vector<size_t> present;
  std::vector<size_t> numbers;
  OutcomeCounts all;
  OutcomeCounts all_numbers;
  for (size_t i = 0; i < values.size(); ++i) {
    if (counts[i] == OutcomeCounts{}) continue;
    present.push_back(i);
    all = plus(all, counts[i]);
    if (!is_number_of(axis, values[i])) continue;
    numbers.push_back(i);
    all_numbers = plus(all_numbers, counts[i]);
  }
  std::vector<CountedCondition> conditions;
  const auto add = [&](Relation relation, int64_t operand, OutcomeCounts meeting) {
    if (meeting.failures > 0 && meeting != all)
      conditions.push_back({{&axis, relation, operand}, meeting});
  };
  for (const size_t i : present) add(Relation::is, values[i], counts[i]);
  for (const size_t i : present) {
    if (!is_number_of(axis, values[i])) add(Relation::is_not, values[i], minus(all, counts[i]));
  }
  OutcomeCounts below;
  for (const size_t i : numbers) {
    add(Relation::at_least, values[i], minus(all_numbers, below));
    below = plus(below, counts[i]);
    add(Relation::at_most, values[i], below);
  }
  for (int64_t tile = kLeastTile; tile <= kMostTile && numbers.size() >= kLeastValuesForTiles;
       tile *= 2) {
    OutcomeCounts multiples;
    for (const size_t i : numbers) {
      if (values[i] % tile == 0) multiples = plus(multiples, counts[i]);
    }
    add(Relation::multiple_of, tile, multiples);
    add(Relation::no_multiple_of, tile, minus(all_numbers, multiples));
  }
  return conditions;
}

}  // namespace attndiff
