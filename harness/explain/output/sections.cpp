#include "harness/explain/output/sections.hpp"

#include <algorithm>

#include "cases/text.hpp"
#include "reports/formats/clean_text.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff::explain {
namespace {

constexpr size_t kLineWidth = 100;

/// A command stays on one line, so that it can be copied.
std::vector<std::string> wrapped(const std::string& text, size_t width) {
  if (text.size() <= width || text.find(" --") != std::string::npos) return {text};
  std::vector<std::string> lines(1);
  for (const std::string& word : split(text, " ")) {
    if (!lines.back().empty() && lines.back().size() + 1 + word.size() > width)
      lines.emplace_back();
    lines.back().append(lines.back().empty() ? "" : " ").append(word);
  }
  return lines;
}

Section failure_section(const Explanation& explanation) {
  const Recurrence& recurrence = explanation.recurrence;
  const Result& result = recurrence.result;
  Section section{"Failure",
                  {{"implementation", result.implementation}, {"case", shown_case(result.axes)}}};
  section.rows.push_back({std::string(name_of(result.verdict)), first_line(result.message)});
  if (explanation.twins)
    section.rows.push_back({"compared with", shown_case(explanation.twins->other)});
  std::string recurs =
      "in " + with_commas(recurrence.failures) + " of " + counted(recurrence.runs, "run");
  if (recurrence.is_flaky) {
    recurs += "; it is flaky, so a case counts as passing after " +
              counted(recurrence.attempts(), "clean run");
  }
  if (recurrence.after) recurs += " alone, but at once after " + shown_case(*recurrence.after);
  section.rows.push_back({"fails", recurs});
  return section;
}

Section smallest_section(const Explanation& explanation) {
  const Result& smallest = explanation.smallest;
  Section section{"Smallest failing case",
                  {{"fails", shown_case(smallest.axes)}, {"", first_line(smallest.message)}}};
  section.rows.push_back({"passes", explanation.neighbour ? shown_case(explanation.neighbour->axes)
                                                          : "no case that was tried beside it"});
  if (explanation.twins) {
    section.rows.push_back(
        {"compared with", shown_case(explanation.twins->twin_of(smallest.axes))});
  }
  section.rows.push_back({"rerun", shell_line(smallest.repro)});
  if (explanation.depends_on_history)
    section.rows.push_back({"note", "Smaller cases failed only after others had run."});
  if (explanation.ran_out_of_time) {
    section.rows.push_back({"note",
                            "Time ran out, so a smaller case may fail and some axes may be "
                            "untried. Raise the time limit to go on."});
  }
  return section;
}

std::string values_text(const char* lead, const Axis& axis, const std::vector<int64_t>& values) {
  std::vector<std::string> texts(values.size());
  std::ranges::transform(values, texts.begin(), [&](int64_t v) { return value_text(axis, v); });
  return values.empty() ? "" : lead + join(texts, ", ");
}

Section axes_section(const Explanation& explanation) {
  Section section{"One axis at a time", {}};
  std::vector<std::string> ruled_out;
  std::vector<std::string> untold;
  for (const AxisFinding& finding : explanation.axes) {
    const Axis& axis = *finding.axis;
    const std::string name(axis.name);
    if (!finding.matters()) {
      (finding.is_ruled_out() ? ruled_out : untold).push_back(name);
      continue;
    }
    section.rows.push_back(
        {section.rows.empty() ? "matters" : "",
         name + "=" + value_text(axis, axis.value_in(explanation.smallest.axes)) +
             values_text(": passes with ", axis, finding.passing) +
             values_text("; fails with ", axis, finding.failing) +
             values_text("; fails in another way with ", axis, finding.failing_otherwise)});
  }
  if (!ruled_out.empty()) section.rows.push_back({"ruled out", join(ruled_out, ", ")});
  if (!untold.empty()) section.rows.push_back({"not known", join(untold, ", ")});
  return section;
}

Section place_section(const ErrorMap& map, bool is_smallest) {
  std::string rows = with_commas(map.rows_wrong) + " of " + with_commas(map.rows_checked);
  if (map.rows_checked < map.rows_total) rows += " checked, out of " + with_commas(map.rows_total);
  for (const auto& [count, what] : {std::pair{map.not_finite, " not finite"},
                                    {map.zero, " all zero"},
                                    {map.lse_only, " only in the log-sum-exp"}}) {
    if (count > 0) rows += "; " + with_commas(count) + what;
  }
  const OutputKind& kind = kind_of(map.output);
  Section section{
      std::string("Where the error ") +
          (map.output == Output::out ? "" : std::string("of ") + kind.name + " ") +
          (is_smallest ? "sits in the smallest case" : "sits in the case as given"),
      {{"rows", rows}, {"sequences", map.sequences.text()}, {"heads", map.heads.text()}}};
  if (!kind.position.empty())
    section.rows.push_back({std::string(kind.positions), map.queries.text()});
  if (map.channels.checked > 0) section.rows.push_back({"channels", map.channels.text()});
  if (!map.step.empty()) section.rows.insert(section.rows.begin(), {"call", map.step});
  return section;
}

}  // namespace

std::string shown_case(const Case& c) {
  const std::string text = case_text(c);
  return text.empty() ? "kv_len=" + std::to_string(c.kv_len) : text;
}

std::string Section::body(std::string_view indent) const {
  size_t label_width = 0;
  for (const std::vector<std::string>& row : rows) {
    if (row.size() > 1) label_width = std::max(label_width, row.front().size() + 2);
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    const size_t width = row.size() > 1 ? label_width : 0;
    std::string label = row.size() > 1 ? row.front() : "";
    for (const std::string& line : wrapped(
             clean_line(row.back()), kLineWidth - std::min(width + indent.size(), kLineWidth / 2)))
      text.append(indent).append(padded(clean_line(std::exchange(label, "")), width) + line + "\n");
  }
  return text;
}

std::vector<Section> explanation_sections(const Explanation& explanation) {
  std::vector<Section> sections = {failure_section(explanation)};
  if (!explanation.recurred()) return sections;
  sections.push_back(cause_section(explanation));
  if (explanation.recurrence.after) return sections;
  sections.push_back(smallest_section(explanation));
  sections.push_back(axes_section(explanation));
  for (const ErrorMap& map : explanation.error_maps) {
    if (map.rows_total > 1 || &map == explanation.error_maps.data())
      sections.push_back(place_section(map, map.axes == explanation.smallest.axes));
  }
  std::erase_if(sections, [](const Section& section) { return section.rows.empty(); });
  return sections;
}

}  // namespace attndiff::explain
