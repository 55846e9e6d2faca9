#include "cases/suite/quick_part.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "cases/suite/case_cost.hpp"
#include "numeric/hash.hpp"

namespace attndiff {
namespace {

// Costs count multiply-adds of a HIP kernel run on the host, the slowest thing that a quick run
// does.
constexpr double kMostForOneCase = 0x1p27;
constexpr double kMostForShortCase = 0x1p25;
constexpr double kMostForSample = 0x1p30;
constexpr double kMostForOptions = 0x1p33;
constexpr double kMostForValues = 0x1p32;
constexpr int64_t kCasesForEachPlainOne = 4;
constexpr size_t kMostValuesOnEachBase = 5;

/// Their values are too many to keep, and none is a path of its own.
constexpr std::array kSizeFields = {field_of<&Case::sequences>, field_of<&Case::q_len>,
                                    field_of<&Case::kv_len>, field_of<&Case::seed>};
/// These only shape the calls, so they do not keep an option from being alone.
constexpr std::array kPlainFields = {
    field_of<&Case::op>,     field_of<&Case::batch>,    field_of<&Case::q_len>,
    field_of<&Case::kv_len>, field_of<&Case::heads>,    field_of<&Case::kv_heads>,
    field_of<&Case::dtype>,  field_of<&Case::head_dim>, field_of<&Case::causal>,
    field_of<&Case::seed>,   field_of<&Case::layout>,   field_of<&Case::chunks>,
    field_of<&Case::decodes>};

struct Candidate {
  size_t index;
  uint64_t problem;
  double cost;
  int options;
};

int count_options(const Case& c) {
  return static_cast<int>(std::ranges::count_if(axis_table(), [&](const Axis& axis) {
    return axis.is_set_in(c) && std::ranges::count(kPlainFields, axis.field) == 0;
  }));
}

/// Each value that a case has. With `on_its_base`, a value is another on each layout and in a
/// decode, a prefill and a chunk, and an axis with many values is only set or not.
std::vector<uint64_t> traits_of(const Case& c, bool on_its_base) {
  const uint64_t base = on_its_base
                            ? hash_of(axis_value(c.op), c.layout, std::min<int64_t>(c.q_len, 2))
                            : hash_at(axis_value(c.op), 0);
  std::vector<uint64_t> traits;
  for (const Axis& axis : axis_table()) {
    if (std::ranges::count(kSizeFields, axis.field) > 0) continue;
    int64_t value = axis.value_in(c);
    const bool has_many = axis.takes.kind == AxisKind::integer ||
                          axis.takes.kind == AxisKind::real ||
                          axis.takes.words.size() > kMostValuesOnEachBase;
    if (on_its_base && has_many) value = value == axis.usual() ? 0 : 1;
    traits.push_back(hash_of(base, &axis - axis_table().data(), value));
  }
  return traits;
}

class QuickChoice {
 public:
  QuickChoice(const CaseList& cases, std::set<uint64_t>& chosen, const Checkpoint& checkpoint)
      : cases_(cases), chosen_(chosen), checkpoint_(checkpoint) {
    for (size_t i = 0; i < cases.size(); ++i) {
      if (checkpoint_) checkpoint_();
      const Case c = normalised(cases[i]);
      if (const double cost = estimated_cost(cases[i]); cost <= kMostForOneCase)
        candidates_.push_back({i, problem_id(c), cost, count_options(c)});
    }
  }

  /// Taking problems in the order of their hashes spreads the choice over every axis and matrix.
  void add_sample() {
    std::ranges::sort(candidates_, {},
                      [](const Candidate& one) { return std::pair(one.problem, one.index); });
    double spent = 0;
    for (const Candidate& candidate : candidates_) {
      spent += candidate.cost;
      if (spent > kMostForSample) break;
      chosen_.insert(case_id(cases_[candidate.index]));
    }
  }

  /// An option may need one more axis, as a mask's shape needs the mask.
  void add_options_alone() {
    std::ranges::stable_sort(candidates_, {}, [](const Candidate& one) {
      return std::pair(one.options, std::ilogb(one.cost));
    });
    add_new_traits({}, true, kMostForOptions, [](const Candidate& candidate) {
      return candidate.options <= 2 && candidate.cost <= kMostForShortCase;
    });
  }

  void add_other_values() {
    std::ranges::stable_sort(candidates_, {},
                             [](const Candidate& one) { return std::ilogb(one.cost); });
    std::set<uint64_t> held;
    for (const Candidate& candidate : candidates_) {
      if (checkpoint_) checkpoint_();
      const Case c = normalised(cases_[candidate.index]);
      if (!chosen_.contains(case_id(c))) continue;
      for (const uint64_t trait : traits_of(c, false)) held.insert(trait);
    }
    add_new_traits(std::move(held), false, kMostForValues, [](const Candidate&) { return true; });
  }

  /// A kernel that takes no option and no layout must still be tested on a good share.
  void add_plain_cases() {
    int64_t missing = std::ssize(chosen_) / kCasesForEachPlainOne;
    for (const Candidate& candidate : candidates_) {
      if (missing == 0) return;
      const Case c = cases_[candidate.index];
      if (candidate.options > 0 || candidate.cost > kMostForShortCase ||
          axis_named("operator").is_set_in(c) || c.layout != Layout::dense)
        continue;
      chosen_.insert(case_id(c));
      --missing;
    }
  }

 private:
  void add_new_traits(std::set<uint64_t> held, bool on_each_base, double budget,
                      bool (*is_eligible)(const Candidate&)) {
    for (const Candidate& candidate : candidates_) {
      if (checkpoint_) checkpoint_();
      if (!is_eligible(candidate) || candidate.cost > budget) continue;
      const Case c = normalised(cases_[candidate.index]);
      const size_t before = held.size();
      for (const uint64_t trait : traits_of(c, on_each_base)) held.insert(trait);
      if (held.size() > before && chosen_.insert(case_id(c)).second) budget -= candidate.cost;
    }
  }

  const CaseList& cases_;
  std::set<uint64_t>& chosen_;  // by id
  const Checkpoint& checkpoint_;
  std::vector<Candidate> candidates_;
};

/// Adds the ids of the suite's quick part, and returns all of its cases.
CaseList choose_quick(const Suite& suite, std::set<uint64_t>& chosen,
                      const Checkpoint& checkpoint) {
  for (const Suite& included : suite.included) {
    std::set<uint64_t> own;
    choose_quick(included, own, checkpoint);
    chosen.merge(own);
  }
  CaseList cases = expand_if_any(suite, checkpoint);
  QuickChoice choice(cases, chosen, checkpoint);
  choice.add_sample();
  choice.add_options_alone();
  choice.add_other_values();
  choice.add_plain_cases();
  return cases;
}

}  // namespace

CaseList quick_part(const Suite& suite, const Checkpoint& checkpoint) {
  std::set<uint64_t> chosen;
  const CaseList cases = choose_quick(suite, chosen, checkpoint);
  require_cases(suite, cases);
  CaseList part;
  for (const Case& c : cases) {
    if (checkpoint) checkpoint();
    if (chosen.contains(case_id(c))) part.push_back(c);
  }
  return part;
}

}  // namespace attndiff
