#include <algorithm>
#include <chrono>

#include "cases/input_error.hpp"
#include "cases/suite/case_filter.hpp"
#include "cases/text.hpp"
#include "reports/gate/waivers.hpp"

namespace attndiff {
namespace {

constexpr int kWaiversVersion = 1;

bool is_date(const std::string& text) {
  std::string shape = text;
  std::ranges::replace_if(
      shape, [](char letter) { return letter >= '0' && letter <= '9'; }, '0');
  if (shape != "0000-00-00") return false;
  const auto number_at = [&](size_t start) { return std::stoi(text.substr(start)); };
  return (std::chrono::year(number_at(0)) / number_at(5) / number_at(8)).ok();
}

std::vector<std::string> read_patterns(const YamlNode* node) {
  std::vector<std::string> patterns;
  if (node == nullptr) return patterns;
  for (const YamlNode* item : values_of(*node)) patterns.push_back(item->scalar());
  return patterns;
}

void read_what_it_waives(const YamlNode& node, Waiver& waiver) {
  std::vector<std::string> choices(kVerdictNames.begin(), kVerdictNames.end());
  choices.front() = "failure";  // in the place of `pass`
  choices.emplace_back("coverage-lost");
  waiver.any_failure = false;
  for (const YamlNode* item : values_of(node)) {
    std::string word = lowercase(item->scalar());
    std::ranges::replace_if(
        word, [](char letter) { return letter == '_' || letter == ' '; }, '-');
    const auto found = std::ranges::find(choices, word);
    if (found == choices.end()) item->fail(unknown_name("finding", item->text, choices));
    if (word == choices.front()) {
      waiver.any_failure = true;
    } else if (word == choices.back()) {
      waiver.coverage_lost = true;
    } else {
      waiver.verdicts.push_back(static_cast<Verdict>(found - choices.begin()));
    }
  }
}

Waiver read_waiver(const YamlNode& node) {
  std::vector<std::string> keys = axis_names();
  keys.insert(keys.begin(), {"reason", "expires", "waives", "implementation", "architecture",
                             "version", "runtime_version"});
  node.allow_only(keys);
  Waiver waiver;
  waiver.where = node.where;
  const YamlNode* reason = node.find("reason");
  if (reason != nullptr && reason->kind != YamlNode::Kind::null)
    waiver.reason = trimmed(reason->scalar());
  if (waiver.reason.empty()) node.fail("a waiver needs a `reason`");
  if (const YamlNode* expires = node.find("expires")) {
    waiver.expires = expires->scalar();
    if (!is_date(waiver.expires))
      expires->fail("expires must be a date written YYYY-MM-DD, not " + in_quotes(expires->text));
  }
  if (const YamlNode* waives = node.find("waives")) read_what_it_waives(*waives, waiver);
  waiver.implementations = read_patterns(node.find("implementation"));
  waiver.architectures = read_patterns(node.find("architecture"));
  for (std::string& name : waiver.architectures) name = lowercase(name);
  waiver.versions = read_patterns(node.find("version"));
  waiver.runtime_versions = read_patterns(node.find("runtime_version"));
  for (const YamlNode& entry : node.entries()) {
    if (const Axis* axis = find_axis(entry.key))
      waiver.cases.axes.push_back(read_filter_values(*axis, entry));
  }
  if (waiver.cases.axes.empty() && waiver.implementations.empty() && waiver.architectures.empty() &&
      waiver.versions.empty() && waiver.runtime_versions.empty()) {
    node.fail("this would waive everything; name an axis, implementation, architecture or version");
  }
  return waiver;
}

}  // namespace

std::vector<Waiver> read_waivers(const YamlNode& root) {
  std::vector<Waiver> waivers;
  root.require_version(kWaiversVersion);
  root.allow_only({"version", "waivers"});
  const YamlNode* list = root.find("waivers");
  if (list == nullptr || list->kind == YamlNode::Kind::null) return waivers;
  for (const YamlNode* item : list->items()) waivers.push_back(read_waiver(*item));
  return waivers;
}

}  // namespace attndiff
