#include "harness/driver/declared_rounding.hpp"

#include "cases/input_error.hpp"
#include "cases/suite/case_filter.hpp"
#include "cases/text.hpp"

namespace attndiff {

DeclaredRounding::DeclaredRounding(const YamlNode& node) {
  for (const YamlNode* item : node.items()) {
    if (item->kind == YamlNode::Kind::scalar) add_rule(item->text, item->where);
    if (item->kind != YamlNode::Kind::map) continue;
    for (const YamlNode& entry : item->entries()) {
      Rule& rule = add_rule(entry.key, entry.where);
      if (entry.kind != YamlNode::Kind::map || entry.children.empty()) {
        entry.fail(entry.key + " needs conditions after its colon, such as {dtype: fp16}; " +
                   "to declare it for every case, give its name alone");
      }
      for (const YamlNode& condition : entry.entries()) add_condition(condition, rule);
    }
  }
}

DeclaredRounding::Rule& DeclaredRounding::add_rule(const std::string& name,
                                                   const std::string& where) {
  Rounding alone;
  located_at(where, [&] { alone.declare(name); });
  return rules_.emplace_back(Rule{alone.names().front()});
}

void DeclaredRounding::add_condition(const YamlNode& condition, Rule& rule) {
  if (condition.key == "device") {
    const std::string device = lowercase(condition.scalar());
    if (device != "cpu" && device != "gpu")
      condition.fail("device must be cpu or gpu, not " + in_quotes(condition.text));
    rule.on_gpu = device == "gpu";
  } else if (const Axis* axis = find_axis(condition.key)) {
    rule.axes.push_back(read_filter_values(*axis, condition));
  } else {
    std::vector<std::string> names = axis_names();
    names.emplace_back("device");
    condition.fail(unknown_name("axis", condition.key, names));
  }
  std::vector<std::string> values;
  for (const YamlNode* item : condition.items())
    values.push_back(item->kind == YamlNode::Kind::null ? "none" : item->text);
  rule.conditions += " " + condition.key + "=" + join(values, "|");
}

Rounding DeclaredRounding::for_case(const Case& c, bool on_gpu) const {
  Rounding rounding;
  for (const Rule& rule : rules_) {
    if (rule.on_gpu.value_or(on_gpu) == on_gpu && matches_all(rule.axes, normalised(c)))
      rounding.declare(rule.name);
  }
  return rounding;
}

std::vector<std::string> DeclaredRounding::texts() const {
  Rounding always;
  for (const Rule& rule : rules_) {
    if (rule.conditions.empty()) always.declare(rule.name);
  }
  std::vector<std::string> all = always.names();
  for (const Rule& rule : rules_) {
    if (!rule.conditions.empty()) all.push_back(rule.name + " where" + rule.conditions);
  }
  return all;
}

}  // namespace attndiff
