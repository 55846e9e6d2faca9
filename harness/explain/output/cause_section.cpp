#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cases/text.hpp"
#include "harness/explain/output/sections.hpp"
#include "harness/judge/checks/table.hpp"

namespace attndiff::explain {
namespace {

constexpr size_t kMostLeadsShown = 3;

/// Where such a failure usually comes from, which is no finding. May be null.
const char* place_to_look(const Symptom& symptom) {
  if (const CheckInfo* check = find_check(symptom.check)) return check->usual_cause;
  switch (symptom.verdict) {
    case Verdict::error:
      return "the message above, and kernel.log";
    case Verdict::crash:
      return "kernel.log, and the reproducer under a debugger or a sanitizer";
    case Verdict::hang:
      return "barriers that not every thread reaches, and loops whose bound can be zero";
    default:
      return nullptr;
  }
}

std::string account_text(const Account& account, const Explanation& explanation) {
  std::string text = account.name + ": " + account.text;
  if (account.is_measured)
    return text + (account.is_steady ? "" : " (at " + shown_case(account.axes) + ")");
  if (account.weakest_fit == Fit::partial)
    text += ", in only some of the rows where that would show";
  if (account.weakest_fit == Fit::by_row)
    text += "; in some cases, which keys it strikes differs from row to row";
  if (account.axes != explanation.smallest.axes) text += " (at " + shown_case(account.axes) + ")";
  return text;
}

const char* why_not_found(const Explanation& explanation) {
  const Case& c = explanation.smallest.axes;
  if (c.dropout > 0) return "The failure needs dropout, and no hypothesis is about its mask.";
  if (!explanation.diagnosis.is_complete) return "Time ran out before every hypothesis was tried.";
  if (explanation.measurement.cases > 0)
    return "No description of the weights, and no hypothesis, reproduces all the wrong output.";
  if (explanation.without_account != nullptr) return explanation.without_account;
  if (explanation.diagnosis.specimens > 0) return "No hypothesis reproduces all the wrong output.";
  if (explanation.wrong_output)
    return "The error is too near the budget to tell one hypothesis from another.";
  if (!reads(c, axis_of(field_of<&Case::scale>)))
    return "Every hypothesis is about a softmax over keys, which this operator does not take.";
  return "There are no wrong rows to test a hypothesis on.";
}

std::string measured_evidence(const Account& account, const Measurement& measurement) {
  if (account.rows_taken_apart > 0) {
    return "This gives each of " + counted(account.rows_taken_apart, "wrong row") +
           " within budget, from the true terms of that row.";
  }
  return fmt::format(
      "The kernel's own weights were read in {} of {}, with {}. This gives those weights, and the "
      "wrong output within budget, in {}.",
      counted(measurement.rows, "wrong row"), counted(measurement.cases, "case"),
      counted(measurement.calls, "call"),
      account.specimens == measurement.cases ? "each case"
                                             : with_commas(account.specimens) + " of the cases");
}

void add_weights(const Explanation& explanation, Section& section) {
  const Measurement& measurement = explanation.measurement;
  if (!measurement.example.empty()) {
    section.rows.push_back({"measured", "At " + shown_case(measurement.picture->axes) + ", " +
                                            measurement.example + "."});
  } else if (measurement.are_true && explanation.diagnosis.confirmed.empty()) {
    section.rows.push_back({"measured",
                            "The worst row has the true weights, so the fault lies after them: in "
                            "how V is decoded, or in how the products are summed or stored."});
  }
}

void add_hypotheses(const Explanation& explanation, Section& section) {
  const Diagnosis& diagnosis = explanation.diagnosis;
  const std::string evidence =
      "every wrong row tried, within budget, in " + counted(diagnosis.specimens, "case") +
      (diagnosis.specimens > 1 ? " that differ in seed, inputs or shape" : ", the recorded call");
  if (const Account* cause = diagnosis.cause()) {
    section.rows.push_back({"found", account_text(*cause, explanation)});
    section.rows.push_back({"evidence", cause->is_measured
                                            ? measured_evidence(*cause, explanation.measurement)
                                            : "This accounts for " + evidence + "."});
    return;
  }
  if (!diagnosis.confirmed.empty()) {
    section.rows.push_back(
        {"several fit", "These cannot be told apart. Each accounts for " + evidence + "."});
    for (const Account& account : diagnosis.confirmed)
      section.rows.push_back({"", account_text(account, explanation)});
    return;
  }
  section.rows.push_back({"not found", why_not_found(explanation)});
  for (size_t i = 0; i < std::min(diagnosis.unconfirmed.size(), kMostLeadsShown); ++i) {
    const Account& account = diagnosis.unconfirmed[i];
    const std::string limit = account.is_measured
                                  ? "other inputs go wrong in another way"
                                  : fmt::format("it fits {} of {}", account.specimens,
                                                counted(diagnosis.specimens, "case"));
    section.rows.push_back(
        {i == 0 ? "unconfirmed" : "", account_text(account, explanation) + "; " + limit});
  }
  if (!diagnosis.rejected.empty())
    section.rows.push_back({"rejected", join(diagnosis.rejected, ", ")});
}

void add_rounding(const std::vector<RoundingAdvice>& all, Section& section) {
  if (all.empty()) return;
  section.rows.push_back({"rounding",
                          "The error is no larger than extra rounding would make it. If the kernel "
                          "rounds so by design, declare that in its config:"});
  for (const RoundingAdvice& advice : all) {
    section.rows.push_back({"", fmt::format("rounding: [{}]  # {:.2g} of the budget",
                                            join(advice.declarations, ", "), advice.budget_ratio)});
  }
}

}  // namespace

Section cause_section(const Explanation& explanation) {
  Section section{kCauseTitle, {}};
  if (explanation.recurrence.after) {
    section.rows.push_back({"found", account_text(*explanation.diagnosis.cause(), explanation)});
    section.rows.push_back({"rerun", shell_line(explanation.smallest.repro)});
    return section;
  }
  add_hypotheses(explanation, section);
  add_weights(explanation, section);
  add_rounding(explanation.rounding, section);
  const char* place = place_to_look(symptom_of(explanation.smallest));
  if (place != nullptr && explanation.diagnosis.confirmed.empty())
    section.rows.push_back({"look at", place});
  return section;
}

}  // namespace attndiff::explain
