#include "harness/explain/inspected_outputs.hpp"

#include <algorithm>

#include "cases/operator_type.hpp"
#include "harness/operators/table.hpp"

namespace attndiff::explain {
namespace {

/// Of the case as given. A few seconds of Eigen's time.
constexpr double kMostInspectedCost = 0x1p36;

struct Inspected {
  std::vector<ErrorMap> maps;  // of the outputs that are wrong
  std::optional<Account> account;
  std::vector<RoundingAdvice> rounding;
  const char* without_account = nullptr;
};

std::optional<Inspected> inspect_once(const Result& failing, Implementation& implementation) try {
  const Case& c = failing.axes;
  std::vector<RowId> suspects;
  for (const OutputErrors& output : failing.measured->outputs) {
    if (output.errors.over_budget.count > 0) suspects.push_back(output.errors.worst_row);
  }
  const References references =
      references_of(c, {implementation.settings().rows, !implementation.on_gpu(), suspects});
  Reference& reference = *references.front();
  const RunReply reply = implementation.run({case_text(c), 0, reference.rows()});
  if (reply.status != RunStatus::done) return std::nullopt;
  const Method method = method_of(implementation.rounding_for(c), c, reply.splits);
  const std::optional<Inspection> inspection = reference.inspect(reply, method);
  if (!inspection) return std::nullopt;

  Inspected found;
  found.without_account = inspection->without_account;
  for (const InspectedOutput& output : inspection->outputs) {
    if (ErrorMap map = map_errors(c, output); map.rows_wrong > 0)
      found.maps.push_back(std::move(map));
  }
  if (found.maps.empty()) return std::nullopt;
  if (const std::optional<RowAccount>& account = inspection->account) {
    found.account = {.name = account->name,
                     .text = account->text,
                     .axes = c,
                     .specimens = 1,
                     .fit = Fit::full,
                     .is_measured = true,
                     .rows_taken_apart = account->rows};
    return found;
  }
  for (const std::string& name : inspection->declarations) {
    Method excused = method;
    excused.rounding.declare(name);
    if (const double ratio = reference.judge(c, reply, excused).errors.budget_ratio; ratio <= 1)
      found.rounding.push_back({{name}, ratio});
  }
  return found;
} catch (const WorkerLost&) {
  return std::nullopt;
}

std::optional<Inspected> inspect(const Result& failing, Prober& prober, int64_t attempts) {
  for (int64_t attempt = 0; failing.measured && attempt < attempts; ++attempt) {
    if (std::optional<Inspected> found = inspect_once(failing, prober.implementation()))
      return found;
  }
  return std::nullopt;
}

}  // namespace

void inspect_outputs(Prober& prober, int64_t attempts, Explanation& explanation) {
  const Result& given = explanation.recurrence.result;
  std::vector<const Result*> results = {&explanation.smallest};
  if (given.axes != explanation.smallest.axes && prober.has_time() &&
      operator_of(given.axes).cost(given.axes) <= kMostInspectedCost)
    results.insert(results.begin(), &given);

  std::vector<Inspected> all;
  for (const Result* result : results) {
    std::optional<Inspected> found = inspect(*result, prober, attempts);
    if (!found) continue;
    std::ranges::copy(found->maps, std::back_inserter(explanation.error_maps));
    all.push_back(std::move(*found));
  }
  if (all.empty()) return;
  // The larger case shows the whole of a tile, and leaves less to chance. So what fits only the
  // smallest is a lead, and no cause.
  Diagnosis& diagnosis = explanation.diagnosis;
  diagnosis.specimens = std::ssize(all);
  explanation.rounding = all.front().rounding;
  explanation.without_account = all.front().without_account;
  if (all.front().account) {
    diagnosis.confirmed.push_back(*all.front().account);
  } else if (all.back().account) {
    diagnosis.unconfirmed.push_back(*all.back().account);
  }
}

}  // namespace attndiff::explain
