#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cases/suite/value_set.hpp"
#include "cases/suite/yaml_tree.hpp"

namespace attndiff {

/// Names some cases in a config, by their axes and `device`, as in {dtype: fp16, kv_len: 4k..}.
class CaseCondition {
 public:
  /// Holds for every case.
  CaseCondition() = default;
  /// Throws InputError.
  explicit CaseCondition(const YamlNode& map);

  bool holds_for(const Case& c, bool on_gpu) const;
  /// Such as "kv_dtype=q8_0|q4_0 device=gpu". Empty if it always holds.
  const std::string& text() const { return text_; }

 private:
  void add(const YamlNode& entry);

  std::vector<ValueSet> axes_;
  std::optional<bool> on_gpu_;
  std::string text_;
};

}  // namespace attndiff
