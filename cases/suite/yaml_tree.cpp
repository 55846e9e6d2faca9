#include "cases/suite/yaml_tree.hpp"

#include <algorithm>

#include "cases/axis.hpp"
#include "cases/input_error.hpp"
#include "cases/text.hpp"

namespace attndiff {
namespace {

std::string subject_of(const YamlNode& node) {
  return node.key.empty() ? "this" : in_quotes(node.key);
}

std::string description_of(const YamlNode& node) {
  if (node.kind == YamlNode::Kind::scalar) return in_quotes(node.text);
  if (node.kind == YamlNode::Kind::null) return "empty";
  return node.kind == YamlNode::Kind::list ? "a list" : "a map";
}

}  // namespace

void YamlNode::fail(const std::string& cause) const {
  throw InputError(where, cause);
}

const std::string& YamlNode::scalar() const {
  if (kind != Kind::scalar)
    fail(subject_of(*this) + " must be one value, but is " + description_of(*this));
  return text;
}

bool YamlNode::boolean() const {
  const std::string word = lowercase(scalar());
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  fail(subject_of(*this) + " must be true or false, but is " + description_of(*this));
}

const std::vector<YamlNode>& YamlNode::entries() const {
  if (kind != Kind::map) {
    fail(subject_of(*this) + " must be a map of `key: value` lines, but is " +
         description_of(*this));
  }
  return children;
}

std::vector<const YamlNode*> YamlNode::items() const {
  if (kind != Kind::list) return {this};
  std::vector<const YamlNode*> flat;
  for (const YamlNode& child : children) {
    for (const YamlNode* item : child.items()) flat.push_back(item);
  }
  return flat;
}

const YamlNode* YamlNode::find(std::string_view name) const {
  const auto found = std::ranges::find(entries(), name, &YamlNode::key);
  return found == children.end() ? nullptr : &*found;
}

void YamlNode::allow_only(const std::vector<std::string>& keys) const {
  for (const YamlNode& entry : entries()) {
    if (entry.key.starts_with("x-") || std::ranges::count(keys, entry.key) > 0) continue;
    entry.fail(unknown_name("key", entry.key, keys));
  }
}

void YamlNode::require_version(int newest) const {
  const YamlNode* version = find("version");
  if (version == nullptr) return;
  const std::optional<double> number = parse_real(version->scalar());
  if (number != newest) {
    version->fail("version " + in_quotes(version->text) +
                  " is not known; this attndiff reads version " + std::to_string(newest));
  }
}

}  // namespace attndiff
