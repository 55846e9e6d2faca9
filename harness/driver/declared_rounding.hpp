#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cases/suite/value_set.hpp"
#include "cases/yaml_tree.hpp"
#include "oracles/rounding.hpp"

namespace attndiff {

/// A config's `rounding`: declarations, each of which may hold for some cases only.
class DeclaredRounding {
 public:
  DeclaredRounding() = default;
  /// Throws InputError.
  explicit DeclaredRounding(const YamlNode& node);

  bool empty() const { return rules_.empty(); }
  Rounding for_case(const Case& c, bool on_gpu) const;
  /// Such as "q-int8 where kv_dtype=q8_0|q4_0". Those that always hold come first, by name alone.
  std::vector<std::string> texts() const;

 private:
  struct Rule {
    std::string name;
    std::vector<ValueSet> axes{};
    std::optional<bool> on_gpu{};
    std::string conditions{};  // as text; empty if it always holds
  };

  Rule& add_rule(const std::string& name, const std::string& where);
  static void add_condition(const YamlNode& condition, Rule& rule);

  std::vector<Rule> rules_;
};

}  // namespace attndiff
