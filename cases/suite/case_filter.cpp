#include "cases/suite/case_filter.hpp"

#include <algorithm>

#include "cases/input_error.hpp"
#include "cases/suite/digit_groups.hpp"

namespace attndiff {

std::array<int64_t, 2> spellings_of(const Case& c, const Axis& axis) {
  const int64_t value = axis.value_in(c);
  if (axis.is<&Case::kv_heads>()) return {value, kv_head_count(c)};
  return {value, axis.is<&Case::q_len>() ? query_length(c) : value};
}

bool matches_all(std::span<const ValueSet> axes, const Case& c) {
  return std::ranges::all_of(axes, [&](const ValueSet& set) {
    const auto [stored, spelled_out] = spellings_of(c, set.axis());
    return set.contains(stored) || set.contains(spelled_out);
  });
}

std::vector<const YamlNode*> values_of(const YamlNode& node) {
  std::vector<const YamlNode*> items = node.items();
  if (items.empty()) node.fail(node.key + " has no values");
  return items;
}

ValueSet read_filter_values(const Axis& axis, const YamlNode& node) {
  ValueSet values(axis, node.where);
  for (const YamlNode* item : values_of(node)) {
    const bool means_none = item->kind == YamlNode::Kind::null && axis.name == "window";
    std::string text = means_none ? "none" : item->scalar();
    if (text.ends_with("..") && axis.takes.kind == AxisKind::integer)
      text += std::to_string(static_cast<int64_t>(axis.takes.most));
    located_at(item->where, [&] { values.add(text); });
  }
  warn_of_digit_groups(axis, node);
  return values;
}

}  // namespace attndiff
