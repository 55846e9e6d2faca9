#include "cases/suite/expand.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "cases/input_error.hpp"
#include "cases/text.hpp"

namespace attndiff {
namespace {

const ValueSet* find_values(const std::vector<ValueSet>& axes, std::string_view name) {
  const auto found =
      std::ranges::find(axes, name, [](const ValueSet& set) { return set.axis().name; });
  return found == axes.end() ? nullptr : &*found;
}

/// The matrix's axes in table order. `normal` and `telescope` each see what the other misses, so a
/// matrix that names no inputs gets both.
std::vector<ValueSet> axes_of(const Matrix& matrix) {
  std::vector<ValueSet> axes = matrix.selection.axes;
  if (find_values(axes, "inputs") == nullptr) {
    ValueSet& inputs = axes.emplace_back(axis_named("inputs"), matrix.where);
    inputs.add("normal");
    inputs.add("telescope");
  }
  std::ranges::sort(axes, {}, [](const ValueSet& set) { return &set.axis(); });
  return axes;
}

/// `kv_heads: 8` also matches `same` with 8 heads, and `q_len: 8` a prefill of 8.
bool matches(const ValueSet& set, const Case& c) {
  Case spelled_out = c;
  spelled_out.kv_heads = kv_head_count(c);
  spelled_out.q_len = query_length(c);
  return set.contains(c.*set.axis().field) || set.contains(spelled_out.*set.axis().field);
}

[[noreturn]] void reject(const Matrix& matrix, const Case& c, const CaseFault& fault) {
  std::string where;
  for (const std::string_view name : fault.axes) {
    const ValueSet* set = find_values(matrix.selection.axes, name);
    if (set != nullptr && (where.empty() || set->where().starts_with("--"))) where = set->where();
  }
  throw InputError(where.empty() ? matrix.where : where,
                   fault.cause + ", in matrix " + in_quotes(matrix.name) + ", case [" +
                       case_text(c) +
                       "]; change the values or list the combination under 'exclude'");
}

}  // namespace

void for_each_combination(const Matrix& matrix,
                          const std::function<void(const Case&, const Model*)>& visit) {
  const std::vector<ValueSet> axes = axes_of(matrix);
  std::vector<std::vector<int64_t>> values;
  std::ranges::transform(axes, std::back_inserter(values), &ValueSet::values);
  const std::function<void(Case, const Model*, size_t)> fill = [&](Case c, const Model* model,
                                                                   size_t axis) {
    if (axis == axes.size()) return visit(c, model);
    for (const int64_t value : values[axis]) {
      c.*axes[axis].axis().field = value;
      fill(c, model, axis + 1);
    }
  };
  if (matrix.selection.models.empty()) fill(Case{}, nullptr, 0);
  for (const Model& model : matrix.selection.models) {
    Case shaped;
    for (const ValueSet& set : model.axes) shaped.*set.axis().field = set.values().front();
    fill(shaped, &model, 0);
  }
}

bool is_excluded(const Matrix& matrix, const Case& c, const Model* model) {
  return std::ranges::any_of(matrix.exclusions, [&](const Selection& exclusion) {
    const bool model_matches =
        exclusion.models.empty() ||
        (model != nullptr && std::ranges::count(exclusion.models, model->name, &Model::name) > 0);
    return model_matches && std::ranges::all_of(exclusion.axes, [&](const ValueSet& set) {
             return matches(set, c);
           });
  });
}

void check_size(const Suite& suite) {
  double total = 0;
  for (const Matrix& matrix : suite.matrices) {
    auto size = static_cast<double>(std::max<size_t>(matrix.selection.models.size(), 1));
    const std::vector<ValueSet> axes = axes_of(matrix);
    for (const ValueSet& set : axes) size *= static_cast<double>(set.size());
    total += size;
    if (total <= kMostCases) continue;
    const ValueSet& longest = *std::ranges::max_element(axes, {}, &ValueSet::size);
    throw InputError(longest.where(), "matrix " + in_quotes(matrix.name) +
                                          " takes the suite past the limit of " +
                                          counted(kMostCases, "case") + "; its longest axis, " +
                                          std::string(longest.axis().name) + ", has " +
                                          counted(longest.size(), "value"));
  }
}

std::vector<Case> expand(const Suite& suite) {
  check_size(suite);
  std::vector<Case> cases;
  for (const Matrix& matrix : suite.matrices) {
    const size_t before = cases.size();
    for_each_combination(matrix, [&](const Case& c, const Model* model) {
      if (is_excluded(matrix, c, model)) return;
      if (const std::optional<CaseFault> fault = find_fault(c)) reject(matrix, c, *fault);
      cases.push_back(c);
    });
    // With --set, an exclusion may rightly empty one matrix of several.
    const bool overridden = std::ranges::any_of(
        matrix.selection.axes, [](const ValueSet& set) { return set.where().starts_with("--"); });
    const bool nothing_at_all = cases.empty() && &matrix == &suite.matrices.back();
    if (cases.size() == before && (!overridden || nothing_at_all)) {
      throw InputError(matrix.where,
                       "matrix " + in_quotes(matrix.name) + " is empty: every case is excluded");
    }
  }
  return grouped_by_problem(cases);
}

std::vector<Case> grouped_by_problem(const std::vector<Case>& cases) {
  std::unordered_set<uint64_t> seen;
  std::unordered_map<uint64_t, size_t> first_with_problem;
  std::vector<std::pair<size_t, size_t>> order;
  for (size_t i = 0; i < cases.size(); ++i) {
    if (!seen.insert(case_id(cases[i])).second) continue;
    order.emplace_back(first_with_problem.try_emplace(problem_id(cases[i]), i).first->second, i);
  }
  std::ranges::sort(order);
  std::vector<Case> grouped;
  grouped.reserve(order.size());
  for (const auto& [group, index] : order) grouped.push_back(cases[index]);
  return grouped;
}

}  // namespace attndiff
