#include "harness/config/case_condition.hpp"

#include "cases/suite/case_filter.hpp"
#include "cases/text.hpp"

namespace attndiff {

CaseCondition::CaseCondition(const YamlNode& map) {
  for (const YamlNode& entry : map.entries()) add(entry);
}

void CaseCondition::add(const YamlNode& entry) {
  if (entry.key == "device") {
    const std::string device = lowercase(entry.scalar());
    if (device != "cpu" && device != "gpu")
      entry.fail("device must be cpu or gpu, not " + in_quotes(entry.text));
    on_gpu_ = device == "gpu";
  } else if (const Axis* axis = find_axis(entry.key)) {
    axes_.push_back(read_filter_values(*axis, entry));
  } else {
    std::vector<std::string> names = axis_names();
    names.emplace_back("device");
    entry.fail(unknown_name("axis", entry.key, names));
  }
  std::vector<std::string> values;
  for (const YamlNode* item : entry.items())
    values.push_back(item->kind == YamlNode::Kind::null ? "none" : item->text);
  text_ += (text_.empty() ? "" : " ") + entry.key + "=" + join(values, "|");
}

bool CaseCondition::holds_for(const Case& c, bool on_gpu) const {
  return on_gpu_.value_or(on_gpu) == on_gpu && matches_all(axes_, normalised(c));
}

}  // namespace attndiff
