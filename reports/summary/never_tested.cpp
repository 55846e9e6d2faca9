#include "reports/summary/never_tested.hpp"

#include "cases/axis.hpp"
#include "cases/operator_type.hpp"
#include "cases/text.hpp"
#include "reports/summary/axis_condition.hpp"

namespace attndiff {
namespace {

using Values = NeverTested::Values;

constexpr size_t kMostNumbersCounted = 1024;
constexpr size_t kMostValuesNamed = 4;
constexpr size_t kMostLettersOfGaps = 280;

struct Gap {
  std::string text;
  int64_t cases;
};

void add_counts(const Values::Count& more, Values::Count& count) {
  count.tested += more.tested;
  count.untested += more.untested;
}

void add_value(const Axis& axis, int64_t value, const Values::Count& count, Values& values) {
  if (count.tested + count.untested == 0) return;
  const bool is_number = is_number_of(axis, value);
  if (is_number) values.numbers.add({value, value});
  if (is_number && count.tested > 0) values.tested_numbers.add({value, value});
  if (!is_number || values.counts.size() < kMostNumbersCounted || values.counts.contains(value))
    add_counts(count, values.counts[value]);
}

void add_values(const Values& more, Values& values) {
  for (const auto& [value, count] : more.counts) add_counts(count, values.counts[value]);
  values.numbers.add(more.numbers);
  values.tested_numbers.add(more.tested_numbers);
}

/// An option, such as softcap, that was tested only while it was off.
bool was_only_off(const Axis& axis, const Values& values) {
  const int64_t usual = axis.usual();
  const std::string word = value_text(axis, usual);
  if (word != "none" && word != "false" && word != "same" && word != "auto") return false;
  return std::ranges::all_of(values.counts, [&](const auto& entry) {
    return entry.first == usual || entry.second.tested == 0;
  });
}

std::string values_text(const Axis& axis, const std::vector<int64_t>& values) {
  const std::string name(axis.name);
  if (values.size() > kMostValuesNamed) return counted(std::ssize(values), "value") + " of " + name;
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const int64_t value : values) texts.push_back(value_text(axis, value));
  const bool speak_for_themselves = axis.is<&Case::layout>() || axis.is<&Case::dtype>();
  return speak_for_themselves ? join(texts, ", ") : name + "=" + join(texts, "|");
}

void add_gaps(const Axis& axis, const Values& values, std::vector<Gap>& gaps) {
  const std::string name(axis.name);
  const Values::Extent tested = values.tested_numbers;
  const bool tested_a_number = tested.least <= tested.most;
  Gap above{name + " above " + with_commas(tested_a_number ? tested.most : 0), 0};
  Gap below{name + " below " + with_commas(tested_a_number ? tested.least : 0), 0};
  std::vector<int64_t> others;
  int64_t cases_of_others = 0;
  for (const auto& [value, count] : values.counts) {
    if (count.tested > 0) continue;
    const bool is_ordered = tested_a_number && is_number_of(axis, value);
    if (is_ordered && value > tested.most) {
      above.cases += count.untested;
    } else if (is_ordered && value < tested.least) {
      below.cases += count.untested;
    } else {
      others.push_back(value);
      cases_of_others += count.untested;
    }
  }
  if (tested_a_number && values.numbers.most > tested.most) gaps.push_back(above);
  if (tested_a_number && values.numbers.least < tested.least) gaps.push_back(below);
  if (others.empty()) return;
  if (was_only_off(axis, values)) {
    gaps.push_back({name, cases_of_others});
    return;
  }
  // Many scattered numbers mostly come with cases that were declined for something else.
  const bool are_scattered = tested_a_number && others.size() > kMostValuesNamed;
  gaps.push_back({values_text(axis, others), are_scattered ? 0 : cases_of_others});
}

std::string gaps_text(std::vector<Gap> gaps) {
  std::ranges::stable_sort(gaps, std::greater(), &Gap::cases);
  std::string text = gaps.front().text;
  for (size_t i = 1; i < gaps.size(); ++i) {
    if (text.size() + gaps[i].text.size() > kMostLettersOfGaps)
      return text + ", and " + std::to_string(gaps.size() - i) + " more";
    text += ", " + gaps[i].text;
  }
  return text;
}

}  // namespace

void NeverTested::add(const std::string& implementation, Case c, bool tested) {
  c = normalised(c);
  c.q_len = query_length(c);
  const Values::Count one{tested ? 1 : 0, tested ? 0 : 1};
  OfOperator& own = implementations_[implementation][operator_of(c).name];
  const std::span<const Axis> axes = axis_table();
  own.axes.resize(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    Values& values = own.axes[i];
    const int64_t value = axes[i].value_in(c);
    if (values.counts.empty()) {
      if (value == axes[i].usual()) continue;
      add_value(axes[i], axes[i].usual(), own.count, values);
    }
    add_value(axes[i], value, one, values);
  }
  add_counts(one, own.count);
}

std::vector<std::string> NeverTested::lines() const {
  const std::span<const Axis> axes = axis_table();
  std::vector<std::string> lines;
  for (const auto& [name, operators] : implementations_) {
    std::vector<Gap> gaps;
    std::vector<Values> values(axes.size());
    for (const auto& [op, own] : operators) {
      if (own.count.tested == 0) {
        gaps.push_back({std::string(op), own.count.untested});
        continue;
      }
      for (size_t i = 0; i < axes.size(); ++i) {
        Values seen = own.axes[i];
        if (seen.counts.empty()) add_value(axes[i], axes[i].usual(), own.count, seen);
        add_values(seen, values[i]);
      }
    }
    if (gaps.size() == operators.size()) continue;
    for (size_t i = 0; i < axes.size(); ++i) {
      if (!axes[i].is<&Case::seed>()) add_gaps(axes[i], values[i], gaps);
    }
    if (!gaps.empty()) lines.push_back(name + ": never tested: " + gaps_text(std::move(gaps)));
  }
  return lines;
}

}  // namespace attndiff
