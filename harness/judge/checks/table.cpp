#include "harness/judge/checks/table.hpp"

#include <algorithm>
#include <array>

#include "harness/judge/checks/budget.hpp"
#include "harness/judge/checks/finite.hpp"
#include "harness/judge/checks/guards.hpp"
#include "harness/judge/checks/lse.hpp"
#include "harness/judge/checks/max_rel_l2.hpp"
#include "harness/judge/checks/nan_kept.hpp"
#include "harness/judge/checks/reruns.hpp"
#include "harness/judge/checks/state.hpp"
#include "harness/judge/checks/written.hpp"
#include "harness/operators/table.hpp"
#include "harness/worker/invariant.hpp"

namespace attndiff {

std::span<const Check> check_table() {
  static constexpr std::array kTable = {
      kWrittenCheck, kFiniteCheck,   kGuardsCheck, kNanCheck,    kBudgetCheck,
      kLseCheck,     kMaxRelL2Check, kStateCheck,  kRerunsCheck,
  };
  return kTable;
}

const CheckInfo* find_check(std::string_view name) {
  const std::span<const Check> table = check_table();
  if (const auto found = std::ranges::find(table, name, &Check::name); found != table.end())
    return &*found;
  for (const CheckInfo* check : {&kInputsCheck, &kRerunOutputCheck}) {
    if (check->name == name) return check;
  }
  const CheckInfo* invariant = find_invariant(name);
  return invariant != nullptr ? invariant : find_operator_check(name);
}

}  // namespace attndiff
