#include "harness/explain/explanation.hpp"

#include <algorithm>
#include <array>

#include "cases/operator_type.hpp"
#include "harness/explain/inspected_outputs.hpp"
#include "harness/explain/shrink.hpp"
#include "harness/explain/specimens.hpp"
#include "harness/judge/checks/table.hpp"
#include "harness/judge/repro_command.hpp"
#include "harness/worker/invariant.hpp"

namespace attndiff::explain {
namespace {

/// A flaky case may fail in any of its calls, but only the first one's rows come back.
constexpr int64_t kCallsInRun = 8;
/// Below this ratio, chance decides at which size an error slips under the budget.
constexpr double kSharpRatio = 16;

std::vector<RowId> suspect_rows(const Result& result) {
  if (!result.measured) return {};
  const ErrorTally& errors = result.measured->errors;
  return {errors.worst_row, errors.over_budget.least, errors.over_budget.most};
}

double budget_ratio_of(const Result& result) {
  return result.measured ? result.measured->errors.budget_ratio : 0;
}

/// The same case on its operator's second generator, if a faint error is far plainer there.
Case sharpened(const Result& failing, Prober& prober) {
  const double ratio = budget_ratio_of(failing);
  if (ratio <= 1 || ratio >= kSharpRatio) return failing.axes;
  Case c = failing.axes;
  c.inputs = operator_of(c).second_inputs;
  const Prober::Probe probe = prober.probe(c);
  const bool is_plainer =
      probe.outcome == Prober::Outcome::fails && budget_ratio_of(probe.result) > 4 * ratio;
  return is_plainer ? c : failing.axes;
}

void find_smallest(Prober& prober, const Symptom& symptom, Explanation& explanation) {
  const Result& given = explanation.recurrence.result;
  const Case smallest =
      shrink(sharpened(given, prober), [&](const Case& c) { return prober.fails(c); });
  explanation.smallest = prober.probe(smallest).result;
  // Only a wrong output leaves its worker alive, to carry state from one case to the next.
  if (smallest == given.axes || given.verdict != Verdict::wrong) return;
  prober.restart();
  for (int64_t attempt = 0; attempt < explanation.recurrence.attempts(); ++attempt) {
    if (symptom.shows_in(prober.run(smallest))) return;
  }
  explanation.smallest = given;
  explanation.depends_on_history = true;
}

/// Its own rows may be within budget, while those of the next step, or on other inputs, are not.
bool hints_at_wrong_rows(const Result& result) {
  return std::ranges::any_of(result.checks, [](const CheckOutcome& outcome) {
    const CheckInfo* check = find_check(outcome.name);
    const Invariant* invariant = find_invariant(outcome.name);
    return outcome.verdict == Verdict::wrong && check != nullptr &&
           (check->is_of_updated_tensor ||
            (invariant != nullptr && invariant->by_default == Invariant::Promised::always));
  });
}

/// A hypothesis that names a deeper cause stays the cause, and otherwise the description is.
void add_description(const std::optional<Description>& description, Diagnosis& diagnosis) {
  const Account* cause = diagnosis.cause();
  if (!description ||
      (cause != nullptr &&
       !std::ranges::find(all_hypotheses(), cause->name, &Hypothesis::name)->yields_to_reading))
    return;
  const Account& account = description->account;
  std::erase(diagnosis.rejected, account.name);
  std::erase_if(diagnosis.unconfirmed,
                [&](const Account& lead) { return lead.name == account.name; });
  if (description->is_contradicted) {
    diagnosis.unconfirmed.insert(diagnosis.unconfirmed.begin(), account);
  } else {
    diagnosis.confirmed = {account};
  }
}

void read_outputs(Prober& prober, Seconds time_limit, Explanation& explanation) {
  const Recurrence& recurrence = explanation.recurrence;
  const int64_t attempts = recurrence.is_flaky ? kCallsInRun * recurrence.attempts() : 1;
  if (recurrence.result.measured && !recurrence.result.measured->outputs.empty())
    return inspect_outputs(prober, attempts, explanation);
  const auto specimen_of = [&](const Result& result) {
    return take_specimen(prober.implementation(), result.axes, attempts, suspect_rows(result));
  };
  explanation.wrong_output = specimen_of(explanation.smallest);
  if (!explanation.wrong_output && !hints_at_wrong_rows(explanation.smallest)) return;
  std::optional<Specimen> given;
  if (explanation.smallest.axes != recurrence.result.axes) given = specimen_of(recurrence.result);

  prober.allow(0.6 * time_limit);
  // Any part of a recording still has the output of the whole call, whose shape alone explains it.
  const bool is_recording = prober.implementation().config().answers_once;
  std::vector<Specimen> specimens;
  // No hypothesis knows of dropout, and to the reader of weights a dropped key is a lost one.
  const auto has_no_dropout = [](const Case& c) { return c.dropout == 0; };
  if (!is_recording && has_no_dropout(explanation.smallest.axes))
    specimens = gather_specimens(explanation.smallest.axes, prober, attempts);
  for (const std::optional<Specimen>* specimen : {&given, &explanation.wrong_output}) {
    if (!*specimen) continue;
    explanation.error_maps.push_back(map_errors((*specimen)->worst()));
    if (has_no_dropout((*specimen)->axes()) && (!is_recording || specimens.empty()))
      specimens.push_back(**specimen);
  }
  if (!has_no_dropout(explanation.smallest.axes)) return;
  prober.allow(0.75 * time_limit);
  // Weights from many calls are those of no one call, unless each call goes wrong.
  if (!is_recording && recurrence.failures == recurrence.runs)
    explanation.measurement = measure_weights(specimens, recurrence.result.axes, prober);
  const std::optional<Description>& description = explanation.measurement.description;
  prober.allow(0.9 * time_limit);
  explanation.diagnosis = diagnose(specimens, description && !description->is_contradicted,
                                   is_recording, [&] { return prober.has_time(); });
  add_description(description, explanation.diagnosis);
  if (explanation.diagnosis.is_complete && explanation.diagnosis.confirmed.empty())
    explanation.rounding = advise_on_rounding(specimens);
}

}  // namespace

Explanation explain_failure(const Lead& lead, Implementation& implementation,
                            const Settings& settings, Seconds time_limit) {
  Prober prober(implementation, settings, lead.twins);
  Explanation explanation;
  explanation.twins = lead.twins;
  prober.allow(0.2 * time_limit);
  explanation.recurrence = rerun_failure(prober, normalised(lead.axes), lead.verdict, lead.earlier);
  const Recurrence& recurrence = explanation.recurrence;
  explanation.smallest = recurrence.result;
  if (recurrence.after) {
    explanation.diagnosis.confirmed.push_back(
        {"state-from-earlier-case",
         "something that an earlier call left, such as a cached plan, is used again", lead.axes});
    explanation.smallest.repro =
        repro_command(settings, {*recurrence.after, lead.axes}, {&implementation});
  } else if (recurrence.failures > 0) {
    Symptom symptom = symptom_of(recurrence.result);
    if (recurrence.is_flaky) symptom.check.clear();  // it depends on which call was struck
    prober.look_for(symptom, recurrence.attempts());
    prober.remember(recurrence.result);
    prober.allow(0.5 * time_limit);
    find_smallest(prober, symptom, explanation);

    if (recurrence.result.verdict == Verdict::wrong) read_outputs(prober, time_limit, explanation);

    prober.allow(time_limit);
    const Case& smallest = explanation.smallest.axes;
    // A recording would give the same bits whatever an axis had done to the function.
    if (!explanation.depends_on_history && !implementation.config().answers_once)
      explanation.axes = study_axes(smallest, prober);
    if (const std::optional<Case> nearest = nearest_passing(smallest, explanation.axes))
      explanation.neighbour = prober.probe(*nearest).result;
  }
  explanation.ran_out_of_time = prober.ran_out_of_time();
  explanation.runs = prober.runs();
  return explanation;
}

}  // namespace attndiff::explain
