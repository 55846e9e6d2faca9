#include "reports/gate/comparison_text.hpp"

#include <algorithm>
#include <map>

#include "cases/text.hpp"
#include "reports/gate/least_of.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

// For each implementation.
constexpr size_t kFailingShown = 5;
constexpr size_t kOthersShown = 2;

std::string count_text(Change change, int64_t count) {
  if (change == Change::new_failure || change == Change::known_failure)
    return counted(count, name_of(change));
  return with_commas(count) + " " + std::string(name_of(change));
}

std::string findings_text(const Comparison& comparison, Change change) {
  std::map<std::string, std::vector<const Finding*>> by_implementation;
  for (const Finding* finding : comparison.unwaived(change))
    by_implementation[finding->result().implementation()].push_back(finding);
  const auto size_of = [](const Finding* finding) {
    const Case c = finding->result().axes();
    return std::pair(c.kv_len, query_length(c));
  };
  std::string text;
  for (const auto& [name, findings] : by_implementation) {
    const size_t shown = fails_gate(change) ? kFailingShown : kOthersShown;
    text += printable(name) + ": " + count_text(change, std::ssize(findings)) +
            (findings.size() > shown ? "; the smallest\n" : "\n");
    for (const Finding* finding : least_of(findings, shown, size_of)) {
      const Result result = finding->result().whole();
      const std::string axes = case_text(result.axes);
      text += "  " + (axes.empty() ? "(every axis at its default)" : axes) + "\n    " +
              first_line(comparison.detail(*finding, result)) + "\n";
      if (finding->fails()) text += "    " + printable(shell_line(result.repro)) + "\n";
    }
    text += "\n";
  }
  return text;
}

std::string waivers_text(const Comparison& comparison) {
  std::string text;
  for (const WaiverUse& use : comparison.waivers) {
    text += (use.is_stale() ? "STALE waiver " : "Waiver ") + printable(use.where) + " " +
            use.status_text() + "\n  " + first_line(use.reason) + "\n";
  }
  return text.empty() ? text : text + "\n";
}

}  // namespace

std::string comparison_text(const Comparison& comparison) {
  std::string text;
  if (comparison.baseline != nullptr) {
    text += "Against " + printable(comparison.baseline->folder.string()) + ", with " +
            counted(comparison.compared, "result") + " in common\n";
    for (const std::string& note : comparison.notes) text += "  " + first_line(note) + "\n";
    text += "\n";
  }
  text += waivers_text(comparison);
  // What fails comes last, where the end of a log shows it.
  for (size_t i = kChangeCount; i-- > 0;) {
    const auto change = static_cast<Change>(i);
    if (change != Change::known_failure) text += findings_text(comparison, change);
  }
  return text;
}

std::string comparison_outcome(const Comparison& comparison) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < kChangeCount; ++i) {
    const auto change = static_cast<Change>(i);
    const int64_t count = comparison.count(change);
    if (count > 0 || change == Change::new_failure) parts.push_back(count_text(change, count));
  }
  if (const int64_t waived = comparison.waived(); waived > 0)
    parts.push_back(with_commas(waived) + " waived");
  if (const int64_t stale = std::ranges::count_if(comparison.waivers, &WaiverUse::is_stale);
      stale > 0) {
    parts.push_back(counted(stale, "stale waiver"));
  }
  return join(parts, ", ");
}

}  // namespace attndiff
