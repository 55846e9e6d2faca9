#include "cases/suite/expand.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "cases/activations/activation_axes.hpp"
#include "cases/input_error.hpp"
#include "cases/operator_type.hpp"
#include "cases/sequence_lists.hpp"
#include "cases/suite/case_cost.hpp"
#include "cases/suite/coverage.hpp"
#include "cases/text.hpp"

namespace attndiff {
namespace {

constexpr int64_t kMostPairs = 1 << 16;

const ValueSet* find_values(const std::vector<ValueSet>& axes, std::string_view name) {
  const auto found =
      std::ranges::find(axes, name, [](const ValueSet& set) { return set.axis().name; });
  return found == axes.end() ? nullptr : &*found;
}

/// In table order, so that the order of keys in a file plays no part.
std::vector<ValueSet> axes_of(const Matrix& matrix) {
  std::vector<ValueSet> axes = matrix.selection.axes;
  std::ranges::sort(axes, {}, [](const ValueSet& set) { return &set.axis(); });
  return axes;
}

/// A matrix that names no inputs gets two, for every combination that it runs.
std::vector<Case> with_inputs(const Matrix& matrix, const Case& c) {
  if (find_values(matrix.selection.axes, "inputs") != nullptr || c.activations != kUnset)
    return {c};
  std::vector<Case> cases = {c, c};
  cases.back().inputs = operator_of(c).second_inputs;
  return cases;
}

/// `model` is the one that gave the shape, or null.
bool is_excluded(const Matrix& matrix, const Case& c, const Model* model) {
  return std::ranges::any_of(matrix.exclusions,
                             [&](const auto& exclusions) { return exclusions->match(c, model); });
}

std::vector<const Matrix*> matrices_of(const Suite& suite) {
  std::vector<const Matrix*> all;
  for (const Suite& included : suite.included)
    std::ranges::copy(matrices_of(included), std::back_inserter(all));
  for (const Matrix& matrix : suite.matrices) all.push_back(&matrix);
  return all;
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

/// A matrix's combinations, in which the first dimension is the model and the others are the axes.
class Product {
 public:
  Product(const Matrix& matrix, std::vector<ValueSet> axes)
      : models_(matrix.selection.models), axes_(std::move(axes)) {
    sizes_.push_back(std::max<int64_t>(std::ssize(models_), 1));
    for (const ValueSet& set : axes_) sizes_.push_back(set.size());
  }

  const std::vector<int64_t>& sizes() const { return sizes_; }
  const Model* model(const Combination& at) const {
    return models_.empty() ? nullptr : &models_[at[0]];
  }

  Case case_at(const Combination& at) const {
    Case c;
    if (const Model* shape = model(at)) {
      for (const ValueSet& set : shape->axes) set.axis().set_in(c, set.at(0));
    }
    for (size_t i = 0; i < axes_.size(); ++i) axes_[i].axis().set_in(c, axes_[i].at(at[i + 1]));
    if (c.activations != kUnset && reads(c, axis_of(field_of<&Case::activations>)))
      fill_from_activations(c, given_fields(at));
    if (c.sequences != SequenceList::none) fit_to_sequences(c, given_fields(at));
    return c;
  }

  /// Steps to the next combination, the last dimension fastest. False after the last.
  bool advance(Combination& at) const {
    for (size_t i = at.size(); i-- > 0; at[i] = 0) {
      if (++at[i] < sizes_[i]) return true;
    }
    return false;
  }

 private:
  std::vector<Field> given_fields(const Combination& at) const {
    std::vector<Field> fields;
    if (const Model* shape = model(at)) {
      for (const ValueSet& set : shape->axes) fields.push_back(set.axis().field);
    }
    for (const ValueSet& set : axes_) fields.push_back(set.axis().field);
    return fields;
  }

  const std::vector<Model>& models_;
  std::vector<ValueSet> axes_;
  std::vector<int64_t> sizes_;
};

void check_size(const Suite& suite) {
  double total = 0;
  for (const Matrix* listed : matrices_of(suite)) {
    const Matrix& matrix = *listed;
    const std::vector<ValueSet>& axes = matrix.selection.axes;
    const Product product(matrix, axes);
    double size = 1;
    for (const int64_t values : product.sizes()) size *= static_cast<double>(values);
    if (matrix.sample > 0) size = std::min(size, static_cast<double>(matrix.sample));
    if (matrix.pairwise) size = pair_count(product.sizes());
    total += size * static_cast<double>(with_inputs(matrix, {}).size());
    const bool too_many_pairs = matrix.pairwise && size > kMostPairs;
    if (total <= kMostCases && !too_many_pairs) continue;
    const std::string cause =
        "matrix " + in_quotes(matrix.name) + " takes the suite past the limit of " +
        (too_many_pairs ? counted(kMostPairs, "pair") : counted(kMostCases, "case"));
    if (axes.empty()) throw InputError(matrix.where, cause);
    const ValueSet& longest = *std::ranges::max_element(axes, {}, &ValueSet::size);
    throw InputError(longest.where(), cause + "; its longest axis, " +
                                          std::string(longest.axis().name) + ", has " +
                                          counted(longest.size(), "value"));
  }
}

void add_cases(const Matrix& matrix, bool skips_impossible, CaseList& cases,
               const Checkpoint& checkpoint) {
  const Product product(matrix, axes_of(matrix));
  const auto add = [&](const Combination& at) {
    if (checkpoint) checkpoint();
    for (const Case& c : with_inputs(matrix, product.case_at(at))) {
      if (is_excluded(matrix, c, product.model(at))) continue;
      const std::optional<CaseFault> fault = find_fault(c);
      if (fault && !skips_impossible) reject(matrix, c, *fault);
      if (!fault) cases.push_back(c);
    }
  };
  if (!matrix.pairwise && matrix.sample == 0) {
    Combination at(product.sizes().size());
    do {
      add(at);
    } while (product.advance(at));
    return;
  }
  // Whoever asks for part of a product wants its possible part, so impossible cases are no error.
  const IsAllowed is_allowed = [&](const Combination& at) {
    if (checkpoint) checkpoint();
    const Case c = product.case_at(at);
    return !is_excluded(matrix, c, product.model(at)) && !find_fault(c);
  };
  const std::vector<Combination> chosen =
      matrix.pairwise
          ? pairwise_cover(product.sizes(), matrix.sample_seed, is_allowed)
          : seeded_sample(product.sizes(), matrix.sample, matrix.sample_seed, is_allowed);
  std::ranges::for_each(chosen, add);
  // With nothing chosen, the first combination says why.
  if (chosen.empty()) add(Combination(product.sizes().size()));
}

/// Drops repeats, and moves each case up to the first that has its problem.
CaseList grouped_by_problem(const CaseList& cases, const Checkpoint& checkpoint) {
  std::vector<std::pair<uint64_t, size_t>> order;  // a key, and the index of a case
  order.reserve(cases.size());
  for (const Case& c : cases) {
    if (checkpoint) checkpoint();
    order.emplace_back(case_id(c), order.size());
  }
  std::ranges::sort(order);
  order.erase(std::ranges::unique(order, {}, &std::pair<uint64_t, size_t>::first).begin(),
              order.end());
  for (auto& [key, index] : order) {
    if (checkpoint) checkpoint();
    key = problem_id(cases[index]);
  }
  std::ranges::sort(order);
  for (size_t i = 0; i < order.size();) {
    const auto [problem, first] = order[i];
    for (; i < order.size() && order[i].first == problem; ++i) order[i].first = first;
  }
  std::ranges::sort(order);
  CaseList grouped;
  for (const auto& [first, index] : order) grouped.push_back(cases[index]);
  return grouped;
}

/// Problems by the octave of their dearest case's cost. Within an octave they go by their hashes,
/// which mixes the matrices, so that a fault in any option shows early.
CaseList short_first(const CaseList& grouped, const Checkpoint& checkpoint) {
  std::vector<std::tuple<int, uint64_t, size_t, size_t>> problems;  // ..., first case, end
  for (size_t i = 0; i < grouped.size(); ++i) {
    if (checkpoint) checkpoint();
    Case c = grouped[i];
    const uint64_t id = problem_id(c);
    // Idle pages take memory, but next to no time.
    c.first_page = 0;
    if (problems.empty() || std::get<1>(problems.back()) != id) problems.emplace_back(0, id, i, i);
    auto& [octave, problem, first, end] = problems.back();
    octave = std::max(octave, std::ilogb(estimated_cost(c)));
    ++end;
  }
  std::ranges::sort(problems);
  CaseList sorted;
  for (const auto& [octave, problem, first, end] : problems) {
    for (size_t i = first; i < end; ++i) sorted.push_back(grouped[i]);
  }
  return sorted;
}

[[noreturn]] void reject_empty(const Matrix& matrix) {
  throw InputError(matrix.where,
                   "matrix " + in_quotes(matrix.name) + " is empty: every case is excluded");
}

}  // namespace

CaseList expand_if_any(const Suite& suite, const Checkpoint& checkpoint) {
  check_size(suite);
  CaseList cases;
  for (const Matrix* matrix : matrices_of(suite)) {
    const size_t before = cases.size();
    add_cases(*matrix, matrix->skips_impossible, cases, checkpoint);
    if (cases.size() == before && !matrix->may_be_empty) {
      add_cases(*matrix, false, cases, checkpoint);
      reject_empty(*matrix);
    }
  }
  cases = grouped_by_problem(cases, checkpoint);
  return suite.short_first ? short_first(cases, checkpoint) : cases;
}

void require_cases(const Suite& suite, const CaseList& cases) {
  if (!cases.empty()) return;
  // An impossible case says why.
  const Matrix& last = *matrices_of(suite).back();
  CaseList none;
  add_cases(last, false, none, {});
  reject_empty(last);
}

CaseList expand(const Suite& suite, const Checkpoint& checkpoint) {
  CaseList cases = expand_if_any(suite, checkpoint);
  require_cases(suite, cases);
  return cases;
}

}  // namespace attndiff
