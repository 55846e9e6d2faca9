#include "harness/sweep/suite_of_cases.hpp"

#include <algorithm>

#include "cases/activations/activation_axes.hpp"
#include "cases/activations/known_files.hpp"
#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "harness/config/suite_file.hpp"

namespace attndiff {
namespace {

/// With PATH@HASH the text is one that attndiff printed, where an axis left out has its default and
/// not the activations' value.
std::vector<Field> fields_given_in(const std::string& text) {
  std::vector<Field> fields = {field_of<&Case::inputs>};
  for (const std::string& assignment : split(text, " \t\n")) {
    const auto [name, value] = split_assignment(assignment);
    fields.push_back(axis_named(name).field);
    if (is_pinned(value))
      fields.insert(fields.end(), kFieldsFromFiles.begin(), kFieldsFromFiles.end());
  }
  return fields;
}

/// Gives the matrix the model that the text names, and returns the text's other assignments.
std::string take_model(const std::string& text, const Suite& suite, Matrix& matrix) {
  std::vector<std::string> others;
  for (const std::string& assignment : split(text, " \t\n")) {
    const auto [name, value] = split_assignment(assignment);
    if (name == "model") {
      if (!matrix.selection.models.empty()) throw InputError("model is given twice");
      matrix.selection.models = {model_named(suite.models, value)};
    } else if (find_axis(name) == nullptr) {
      std::vector<std::string> names = axis_names();
      names.emplace_back("model");
      throw InputError(unknown_name("axis", name, names));
    } else {
      others.push_back(assignment);
    }
  }
  return join(others, " ");
}

}  // namespace

Suite suite_of_cases(const std::vector<std::string>& texts,
                     const std::vector<std::string>& overrides) {
  Suite suite;
  suite.name = "case";
  suite.models = shipped_models();
  for (const std::string& with_model : texts) {
    Matrix& matrix = suite.matrices.emplace_back(
        Matrix{std::to_string(suite.matrices.size() + 1), "--case", {}, {}});
    const std::string text =
        located_at("--case", [&] { return take_model(with_model, suite, matrix); });
    const Case c = located_at("--case", [&] { return parse_case(text); });
    const std::vector<Field> given = fields_given_in(text);
    for (const Axis& axis : axis_table()) {
      if (std::ranges::count(given, axis.field) == 0) continue;
      matrix.selection.axes.emplace_back(axis, "--case").add(value_text(axis, axis.value_in(c)));
    }
  }
  for (const std::string& assignment : overrides) override_axis(suite, assignment);
  return suite;
}

}  // namespace attndiff
