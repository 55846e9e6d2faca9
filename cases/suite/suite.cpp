#include "cases/suite/suite.hpp"

#include <algorithm>

#include "cases/input_error.hpp"
#include "cases/suite/case_filter.hpp"
#include "cases/suite/digit_groups.hpp"
#include "cases/suite/share.hpp"
#include "cases/text.hpp"

namespace attndiff {
namespace {

constexpr int kSuiteVersion = 1;
constexpr std::string_view kModelKey = "model";

/// Adds one axis, or the models, to a selection. `node` is a value or a list of them.
void read_axis(const YamlNode& node, const std::vector<Model>& models, Selection& selection) {
  if (node.kind == YamlNode::Kind::null) {
    // `window: null` means none. A key whose value was forgotten looks the same, so say what fits.
    const Axis* axis = find_axis(node.key);
    if (axis != nullptr && axis->name != "window") {
      node.fail(node.key + " has no value; it takes " + accepted_values(*axis));
    }
  }
  const std::vector<const YamlNode*> items = node.items();
  if (node.key == kModelKey) {
    for (const YamlNode* item : items) {
      const std::string& name = item->scalar();
      selection.models.push_back(
          located_at(item->where, [&] { return model_named(models, name); }));
    }
  } else {
    if (find_axis(node.key) == nullptr) {
      std::vector<std::string> names = axis_names();
      names.insert(names.end(), {std::string(kModelKey), "name", "exclude", "coverage", "sample",
                                 "sample_seed"});
      node.fail(unknown_name("axis", node.key, names));
    }
    ValueSet& values = selection.axes.emplace_back(axis_named(node.key), node.where);
    for (const YamlNode* item : items) {
      const std::string text = item->kind == YamlNode::Kind::null ? "null" : item->scalar();
      located_at(item->where, [&] { values.add(text); });
    }
    warn_of_digit_groups(values.axis(), node);
  }
  if (items.empty()) node.fail(node.key + " has no values, which leaves no case");
}

std::shared_ptr<const Exclusions> read_exclusions(const YamlNode& node,
                                                  const std::vector<Model>& models) {
  std::vector<Selection> exclusions;
  for (const YamlNode* item : node.items()) {
    if (item->entries().empty()) item->fail("an empty exclusion would match every case");
    Selection& exclusion = exclusions.emplace_back();
    for (const YamlNode& entry : item->entries()) read_axis(entry, models, exclusion);
  }
  return std::make_shared<const Exclusions>(std::move(exclusions));
}

/// Of a key that takes one of two words.
bool is_other_word(const YamlNode* node, const std::string& usual, const std::string& other) {
  if (node == nullptr) return false;
  std::string word = lowercase(node->scalar());
  std::ranges::replace(word, '_', '-');
  if (word != usual && word != other) node->fail(unknown_name(node->key, word, {usual, other}));
  return word == other;
}

int64_t read_count(const YamlNode& node, int64_t least) {
  const int64_t count = parse_count(node.scalar()).value_or(-1);
  if (count < least) node.fail(node.key + " must be a whole number from " + std::to_string(least));
  return count;
}

Matrix read_matrix(const YamlNode& node, const Suite& suite) {
  Matrix matrix{std::to_string(suite.matrices.size() + 1), node.where, {}, {}};
  for (const YamlNode& entry : node.entries()) {
    if (entry.key == "name") {
      matrix.name = entry.scalar();
    } else if (entry.key == "exclude") {
      matrix.exclusions = {read_exclusions(entry, suite.models)};
    } else if (entry.key == "coverage") {
      matrix.pairwise = is_other_word(&entry, "full", "pairwise");
    } else if (entry.key == "sample") {
      matrix.sample = read_count(entry, 1);
    } else if (entry.key == "sample_seed") {
      matrix.sample_seed = read_count(entry, 0);
    } else {
      read_axis(entry, suite.models, matrix.selection);
    }
  }
  if (matrix.pairwise && matrix.sample > 0)
    node.fail("a matrix takes pairwise coverage or a sample, not both");
  if (matrix.selection.axes.empty() && matrix.selection.models.empty()) {
    node.fail("matrix " + in_quotes(matrix.name) +
              " is empty; give it an axis, such as kv_len: [128, 4k]");
  }
  return matrix;
}

void remove_axis(Selection& selection, const Axis& axis) {
  std::erase_if(selection.axes, [&](const ValueSet& values) { return &values.axis() == &axis; });
}

/// A list as YAML would give it, from the values of --set.
YamlNode list_of(const std::string& name, std::string_view text, const std::string& where) {
  YamlNode list{YamlNode::Kind::list, name, {}, {}, where};
  size_t end = 0;
  for (const std::string& value : split(text, ",[]")) {
    const size_t start = text.find(value, end);
    list.children.push_back({YamlNode::Kind::scalar, {}, value, {}, where, start == end + 1});
    end = start + value.size();
  }
  return list;
}

void for_each_matrix(Suite& suite, const std::function<void(Matrix&)>& change) {
  for (Suite& included : suite.included) for_each_matrix(included, change);
  std::ranges::for_each(suite.matrices, change);
}

}  // namespace

const Model& model_named(const std::vector<Model>& models, std::string_view name) {
  const auto found = std::ranges::find(models, lowercase(name), &Model::name);
  if (found != models.end()) return *found;
  std::vector<std::string> names;
  for (const Model& model : models) names.push_back(model.name);
  throw InputError(unknown_name("model", name, names));
}

std::vector<Model> read_models(const YamlNode& node) {
  std::vector<Model> models;
  for (const YamlNode& shape : node.entries()) {
    Selection selection;
    for (const YamlNode& entry : shape.entries()) {
      if (entry.key == kModelKey) entry.fail("a model cannot name another model");
      read_axis(entry, {}, selection);
      if (selection.axes.back().size() != 1) entry.fail("a model has one value for each axis");
    }
    models.push_back({lowercase(shape.key), std::move(selection.axes)});
  }
  return models;
}

Suite read_suite(const YamlNode& root, std::vector<Model> models, const OpenIncluded& open) {
  root.require_version(kSuiteVersion);
  root.allow_only({"version", "name", "description", "implementations", "max_rel_l2", "models",
                   "exclude", "matrices", "min_tested", "include", "order", "impossible"});
  Suite suite;
  if (const YamlNode* name = root.find("name")) suite.name = name->scalar();
  if (const YamlNode* description = root.find("description"))
    suite.description = description->scalar();
  suite.implementations_where = root.where;
  if (const YamlNode* list = root.find("implementations")) {
    suite.implementations.clear();
    suite.implementations_where = list->where;
    for (const YamlNode* item : list->items()) suite.implementations.push_back(item->scalar());
  }
  if (const YamlNode* gate = root.find("max_rel_l2")) {
    suite.max_rel_l2 = parse_real(gate->scalar());
    if (suite.max_rel_l2.value_or(0) <= 0) gate->fail("max_rel_l2 must be a number above 0");
  }
  if (const YamlNode* share = root.find("min_tested")) {
    const std::string& text = share->scalar();
    suite.min_tested = located_at(share->where, [&] { return parse_share(text); });
  }
  // The suite's own come first, so that a model shipped later cannot change an existing suite.
  if (const YamlNode* own = root.find("models")) suite.models = read_models(*own);
  std::ranges::move(models, std::back_inserter(suite.models));

  suite.short_first = is_other_word(root.find("order"), "listed", "short-first");
  const bool skips_impossible = is_other_word(root.find("impossible"), "error", "skip");

  if (const YamlNode* names = root.find("include")) {
    for (const YamlNode* name : values_of(*names)) suite.included.push_back(open(*name));
    for_each_matrix(suite, [](Matrix& matrix) { matrix.may_be_empty = true; });
  }
  const YamlNode* list = root.find("exclude");
  const auto exclusions = list != nullptr ? read_exclusions(*list, suite.models) : nullptr;
  if (const YamlNode* matrices = root.find("matrices");
      matrices != nullptr || suite.included.empty()) {
    if (matrices == nullptr || matrices->kind == YamlNode::Kind::null ||
        matrices->items().empty()) {
      (matrices != nullptr ? *matrices : root)
          .fail("a suite needs at least one matrix under 'matrices'");
    }
    for (const YamlNode* item : matrices->items())
      suite.matrices.push_back(read_matrix(*item, suite));
  }
  for_each_matrix(suite, [&](Matrix& matrix) {
    if (exclusions != nullptr) matrix.exclusions.push_back(exclusions);
    matrix.skips_impossible |= skips_impossible;
  });
  return suite;
}

void override_axis(Suite& suite, std::string_view assignment) {
  const std::string where = "--set " + std::string(assignment);
  const auto [name, text] = located_at(where, [&] { return split_assignment(assignment); });
  Selection chosen;
  read_axis(list_of(name, text, where), suite.models, chosen);

  for_each_matrix(suite, [&](Matrix& matrix) {
    matrix.may_be_empty = true;
    for (const Model& model : chosen.models) {
      for (const ValueSet& values : model.axes) {
        std::erase_if(matrix.selection.axes, [&](const ValueSet& own) {
          return &own.axis() == &values.axis() && !own.where().starts_with("--");
        });
      }
      matrix.selection.models = chosen.models;
    }
    for (const ValueSet& values : chosen.axes) {
      remove_axis(matrix.selection, values.axis());
      matrix.selection.axes.push_back(values);
    }
  });
}

}  // namespace attndiff
