#include "cases/suite/digit_groups.hpp"

#include <iostream>
#include <mutex>
#include <set>

#include "cases/input_error.hpp"
#include "cases/suite/value_set.hpp"

namespace attndiff {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";

bool may_be_one_number(const Axis& axis, const std::string& before, const std::string& after) {
  const size_t digits_before = before.size() - (before.find_last_not_of(kDecimalDigits) + 1);
  const size_t digits_after = std::min(after.find_first_not_of(kDecimalDigits), after.size());
  if (digits_before < 1 || digits_before > 3 || digits_after != 3) return false;
  try {
    ValueSet(axis, "").add(before + after);
  } catch (const InputError&) {
    return false;
  }
  return true;
}

bool is_first_warning_at(const std::string& where) {
  static std::mutex mutex;
  static std::set<std::string> places;
  const std::lock_guard lock(mutex);
  return places.insert(where).second;
}

}  // namespace

void warn_of_digit_groups(const Axis& axis, const YamlNode& list) {
  if (axis.takes.kind != AxisKind::integer) return;
  const std::vector<const YamlNode*> items = list.items();
  for (size_t i = 1; i < items.size(); ++i) {
    const std::string& before = items[i - 1]->text;
    const std::string& after = items[i]->text;
    if (!items[i]->follows_bare_comma || !may_be_one_number(axis, before, after)) continue;
    if (!is_first_warning_at(items[i]->where + std::string(axis.name))) continue;
    std::cerr << "attndiff: WARNING: " << items[i]->where << ": " << axis.name << " " << before
              << "," << after << " is read as two values, " << before << " and " << after
              << "; write " << before << after << " for one, or put a space after the comma\n";
  }
}

}  // namespace attndiff
