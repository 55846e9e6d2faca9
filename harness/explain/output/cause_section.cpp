#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cases/text.hpp"
#include "harness/explain/output/sections.hpp"

namespace attndiff::explain {
namespace {

constexpr size_t kMostLeadsShown = 3;

/// By check or verdict: where such a failure usually comes from. These are no findings.
constexpr std::array<std::pair<std::string_view, const char*>, 16> kPlacesToLook = {{
    {"written", "the grid's size, early returns, and the bounds on the store"},
    {"finite",
     "reads of unused pages, of gaps or past an input's end, which all hold NaN; an overflow; and "
     "a row that sees no key"},
    {"guards", "the bounds on the store in the last tile"},
    {"inputs", "an input that is used as scratch space"},
    {"cache", "the append: its offset, its bounds and the positions that RoPE is given"},
    {"refusal", "the checks on lengths, which must come before the append"},
    {"state",
     "what is kept from an earlier call of the same shapes: lengths, a page table, a mask, scales "
     "or a plan"},
    {"reruns", "barriers, atomics, and scratch space that is read before it is written"},
    {"padding", "loads past a sequence's length"},
    {"nan_padding", "loads past a sequence's length, which a weight of zero does not cancel"},
    {"page_order", "arithmetic that depends on a page's number"},
    {"other_sequences", "state that sequences share, such as a maximum or a scale"},
    {"future_keys", "a maximum or a sum that is taken before the mask"},
    {"error", "the message above, and kernel.log"},
    {"crash", "kernel.log, and the reproducer under a debugger or a sanitizer"},
    {"hang", "barriers that not every thread reaches, and loops whose bound can be zero"},
}};

std::string account_text(const Account& account, const Explanation& explanation) {
  std::string text = account.name + ": " + account.text;
  if (account.weakest_fit == Fit::partial)
    text += ", in only some of the rows where that would show";
  if (account.weakest_fit == Fit::by_row)
    text += "; in some cases, which keys it strikes differs from row to row";
  if (account.axes != explanation.smallest.axes) text += " (at " + shown_case(account.axes) + ")";
  return text;
}

const char* why_not_found(const Explanation& explanation) {
  const Case& c = explanation.smallest.axes;
  if (!explanation.diagnosis.is_complete) return "Time ran out before every hypothesis was tried.";
  if (explanation.diagnosis.specimens > 0) return "No hypothesis reproduces all the wrong output.";
  if (explanation.wrong_output)
    return "The error is too near the budget to tell one hypothesis from another.";
  if (holds(c.op, Operator::indexer) || holds(c.op, Operator::top_k))
    return "There are no hypotheses for the indexer or top-k.";
  return "There are no wrong rows to test a hypothesis on.";
}

void add_hypotheses(const Explanation& explanation, Section& section) {
  const Diagnosis& diagnosis = explanation.diagnosis;
  const std::string evidence = "every wrong row tried, within budget, in " +
                               counted(diagnosis.specimens, "case") +
                               " that differ in seed, inputs or shape";
  if (const Account* cause = diagnosis.cause()) {
    section.rows.push_back({"found", account_text(*cause, explanation)});
    section.rows.push_back({"evidence", "This accounts for " + evidence + "."});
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
    section.rows.push_back({i == 0 ? "unconfirmed" : "",
                            fmt::format("{}; it fits {} of {}", account_text(account, explanation),
                                        account.specimens, counted(diagnosis.specimens, "case"))});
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
  Section section{"Cause", {}};
  if (explanation.recurrence.after) {
    section.rows.push_back({"found", account_text(*explanation.diagnosis.cause(), explanation)});
    section.rows.push_back({"rerun", explanation.smallest.repro});
    return section;
  }
  add_hypotheses(explanation, section);
  add_rounding(explanation.rounding, section);
  const Symptom symptom = symptom_of(explanation.smallest);
  const std::string_view kind = symptom.check.empty() ? name_of(symptom.verdict) : symptom.check;
  for (const auto& [name, place] : kPlacesToLook) {
    if (name == kind && explanation.diagnosis.confirmed.empty())
      section.rows.push_back({"look at", place});
  }
  return section;
}

}  // namespace attndiff::explain
