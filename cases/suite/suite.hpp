#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cases/suite/exclusions.hpp"
#include "cases/suite/yaml_tree.hpp"

namespace attndiff {

struct Matrix {
  std::string name;
  std::string where;
  Selection selection;
  /// Its own list and the suite's, which all matrices share.
  std::vector<std::shared_ptr<const Exclusions>> exclusions;
  /// In place of the full product.
  bool pairwise = false;
  int64_t sample = 0;
  uint64_t sample_seed = 0;
  bool skips_impossible = false;
  /// --set, or the exclusions of a suite that includes it, may rightly empty one matrix of several.
  bool may_be_empty = false;
};

struct Suite {
  std::string name;
  std::string description;
  std::vector<std::string> implementations = {"fused", "splitkv"};
  std::string implementations_where;
  std::optional<double> max_rel_l2;
  std::optional<double> min_tested;
  std::vector<Model> models;  // those it may name
  std::vector<Matrix> matrices;
  /// Their cases are this suite's too, and come first.
  std::vector<Suite> included;
  bool short_first = false;
};

/// Reads a map from model names to their axes.
std::vector<Model> read_models(const YamlNode& node);

/// Reads the suite that an item of `include` names.
using OpenIncluded = std::function<Suite(const YamlNode& name)>;

/// `models` are those it may name besides its own.
Suite read_suite(const YamlNode& root, std::vector<Model> models, const OpenIncluded& open = {});

/// Throws InputError, with a suggestion, for an unknown name.
const Model& model_named(const std::vector<Model>& models, std::string_view name);

/// Replaces an axis in every matrix, as `--set AXIS=VALUE,VALUE` does.
void override_axis(Suite& suite, std::string_view assignment);

}  // namespace attndiff
