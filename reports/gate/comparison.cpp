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
