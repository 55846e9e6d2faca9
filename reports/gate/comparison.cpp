#include "reports/gate/comparison.hpp"

#include <algorithm>

#include "cases/text.hpp"

namespace attndiff {

std::string WaiverUse::status_text() const {
  switch (state) {
    case State::applied:
      return "waives " + counted(matched, "finding") + (expires.empty() ? "" : " until " + expires);
    case State::expired:
      return "expired on " + expires +
             (matched > 0 ? ", and no longer waives " + counted(matched, "finding") : "");
    case State::unused:
      return "no longer applies: its cases ran, and none needs it";
    default:
      return "does not apply: it matches nothing in this run";
  }
}

std::string Comparison::detail(const Finding& finding, const Result& whole) const {
  std::vector<Difference> all;
  if (finding.before != nullptr && finding.after != nullptr)
    all = measured_changes(*finding.before, *finding.after, rules);
  if (auto other = verdict_change(finding.before, finding.after, rules))
    all.push_back(std::move(*other));
  const Difference& own = *std::ranges::find(all, finding.change, &Difference::change);
  return own.words + (own.leads_to_message && !whole.message.empty() ? ": " + whole.message : "");
}

std::vector<const Finding*> Comparison::unwaived(Change change) const {
  std::vector<const Finding*> chosen;
  for (const Finding& finding : findings) {
    if (finding.change == change && !finding.waiver) chosen.push_back(&finding);
  }
  return chosen;
}

int64_t Comparison::count(Change change) const {
  return std::ranges::count_if(findings, [&](const Finding& finding) {
    return finding.change == change && !finding.waiver;
  });
}

int64_t Comparison::waived() const {
  return std::ranges::count_if(findings,
                               [](const Finding& finding) { return finding.waiver.has_value(); });
}

bool Comparison::failed() const {
  return std::ranges::any_of(findings, &Finding::fails);
}

}  // namespace attndiff
