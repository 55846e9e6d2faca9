#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cases/suite/value_set.hpp"
#include "cases/yaml_tree.hpp"

namespace attndiff {

/// A named shape: one value for each of a few axes.
struct Model {
  std::string name;
  std::vector<ValueSet> axes;
};

/// Values for some axes. A matrix is their product; an exclusion matches a case that has one of
/// the values on every axis it names.
struct Selection {
  std::vector<ValueSet> axes;
  std::vector<Model> models;
};

struct Matrix {
  std::string name;
  std::string where;
  Selection selection;
  std::vector<Selection> exclusions;
  /// In place of the full product.
  bool pairwise = false;
  int64_t sample = 0;
  uint64_t sample_seed = 0;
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
};

/// Reads a map from model names to their axes.
std::vector<Model> read_models(const YamlNode& node);

/// `models` are those it may name besides its own.
Suite read_suite(const YamlNode& root, std::vector<Model> models);

/// Replaces an axis in every matrix, as `--set AXIS=VALUE,VALUE` does.
void override_axis(Suite& suite, std::string_view assignment);

}  // namespace attndiff
