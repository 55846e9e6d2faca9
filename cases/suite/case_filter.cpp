#include "cases/suite/case_filter.hpp"

#include <algorithm>

#include "cases/input_error.hpp"

namespace attndiff {

bool matches_all(std::span<const ValueSet> axes, const Case& c) {
  // `kv_heads: 8` also matches `same` with 8 heads, and `q_len: 8` a prefill of 8.
  Case spelled_out = c;
  spelled_out.kv_heads = kv_head_count(c);
  spelled_out.q_len = query_length(c);
  return std::ranges::all_of(axes, [&](const ValueSet& set) {
    return set.contains(c.*set.axis().field) || set.contains(spelled_out.*set.axis().field);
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
    if (text.ends_with("..") && axis.kind == AxisKind::integer)
      text += std::to_string(static_cast<int64_t>(axis.most));
    located_at(item->where, [&] { values.add(text); });
  }
  return values;
}

}  // namespace attndiff
