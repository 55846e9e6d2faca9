#include "reports/formats/highlights.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <tuple>

#include "cases/text.hpp"
#include "reports/formats/clean_text.hpp"
#include "reports/formats/result_text.hpp"
#include "reports/store/extension.hpp"
#include "reports/store/result_index.hpp"
#include "reports/summary/search_text.hpp"

namespace attndiff {
namespace {

using Rows = std::vector<uint32_t>;

constexpr size_t kLengthsInTitle = 3;

std::string title_of(const Result& result, const Axis& axis, const char* preposition) {
  return std::string(name_of(result.verdict)) + preposition + std::string(axis.name) + " = " +
         with_commas(axis.value_in(result.axes));
}

std::vector<std::string> search_details(const SearchRecord& search) {
  const FailingRange& first = search.failing.front();
  std::string good = "Last good: ";
  good += first.good_before ? with_commas(*first.good_before) : "none in the range";
  if (first.good_before && *first.good_before + 1 < first.first)
    good += " (what lies between could not be tested)";
  std::vector<std::string> details;
  for (auto& [label, text] : finding_lines(search)) {
    label[0] = static_cast<char>(std::toupper(label[0]));
    details.push_back(label.append(": ").append(text).append("."));
  }
  if (details.empty()) details.emplace_back();
  details.front() = good + ". " + details.front() + " Probed: " + probed_text(search) + ".";
  return details;
}

/// It speaks of the first probe that fails the run, which may lie beyond known failures.
void add_search(const Assessment& assessment, const ResultIndex& index, const SearchRecord& search,
                std::vector<Highlight>& highlights) {
  Rows rows;
  for (const Probe& probe : search.probes) {
    const Result* result = index.deciding(search, probe.value);
    if (result != nullptr && assessment.policy.fails(result->verdict))
      rows.push_back(static_cast<uint32_t>(result - assessment.run.held.data()));
  }
  if (rows.empty() || search.failing.empty()) return;
  const auto failing =
      std::ranges::find_if(rows, [&](size_t row) { return assessment.standings[row].fails; });
  const size_t row = failing == rows.end() ? rows.front() : *failing;
  const Result& result = assessment.run.held[row];
  if (search.extension != nullptr) {
    highlights.push_back({row, title_of(result, *search.axis, " from "), {}});
    for (const std::string& sentence : search.extension->findings(search))
      highlights.back().details.push_back(clean_line(sentence));
    return;
  }
  const bool recovers = std::ranges::any_of(search.probes, [&](const Probe& probe) {
    return probe.value > search.axis->value_in(result.axes) && probe.tells() && !probe.failed();
  });
  highlights.push_back({row, title_of(result, *search.axis, recovers ? " first at " : " from "),
                        search_details(search)});
  highlights.back().details.push_back("Case: " + case_name(result.axes));
}

bool has_places(const StoredRun& run) {
  return run.extension != nullptr && run.extension->place != nullptr;
}

/// The shortest result speaks for those like it, or else the first.
int64_t turn_of(const StoredRun& run, size_t row) {
  return has_places(run) ? static_cast<int64_t>(row) : run.results[row].axes().kv_len;
}

/// Results with one implementation, verdict, failed check and standing; each group shortest first.
std::vector<Rows> group_alike(const Assessment& assessment) {
  const StoredRun& run = assessment.run;
  using TurnAndRow = std::pair<int64_t, uint32_t>;
  std::map<std::tuple<std::string_view, Verdict, std::string, std::string>, std::vector<TurnAndRow>>
      alike;
  for (const StoredResult& result : run.results) {
    const Verdict verdict = result.verdict();
    const bool is_quiet = verdict == Verdict::pass || verdict == Verdict::unsupported;
    if (assessment.policy.fails(verdict) ? !run.searches.empty() : is_quiet) continue;
    alike[{result.implementation(), verdict, failed_check(*result.kind),
           Assessment::label(assessment.standings[result.row].finding)}]
        .emplace_back(turn_of(run, result.row), result.row);
  }
  std::vector<Rows> groups;
  for (auto& [key, turns] : alike) {
    std::ranges::sort(turns);
    Rows& rows = groups.emplace_back();
    for (const auto& [turn, row] : turns) rows.push_back(row);
  }
  return groups;
}

/// A default that nearly every result has says nothing of the few that fail.
std::vector<const Axis*> axes_often_changed(const StoredResults& results) {
  const std::span<const Axis> table = axis_table();
  std::vector<int64_t> changed(table.size());
  for (const StoredResult& result : results) {
    const Case c = result.axes();
    for (size_t i = 0; i < table.size(); ++i) changed[i] += table[i].is_set_in(c) ? 1 : 0;
  }
  std::vector<const Axis*> axes;
  for (size_t i = 0; i < table.size(); ++i) {
    if (3 * changed[i] >= std::ssize(results)) axes.push_back(&table[i]);
  }
  return axes;
}

/// Those in which all of the rows agree.
std::vector<const Axis*> steady_axes(const StoredResults& results, const Rows& rows) {
  const std::vector<const Axis*> varying = results.varying_axes(rows);
  std::vector<const Axis*> steady;
  for (const Axis& axis : axis_table()) {
    if (std::ranges::count(varying, &axis) == 0) steady.push_back(&axis);
  }
  return steady;
}

std::string shared_axes(const Case& c, const std::vector<const Axis*>& steady,
                        const std::vector<const Axis*>& often_changed) {
  std::vector<std::string> shared;
  for (const Axis* axis : steady) {
    const bool tells = axis->is_set_in(c) || std::ranges::count(often_changed, axis) > 0;
    if (tells && !axis->is<&Case::kv_len>())
      shared.push_back(std::string(axis->name) + "=" + value_text(*axis, axis->value_in(c)));
  }
  return join(shared, " ");
}

/// The lengths nearest to a group's shortest at which its implementation passes; 0 for none.
struct NearestPasses {
  int64_t below = 0;  // of the same case
  int64_t above = 0;  // at which none of the group fails, of a case that has all that they share
};

NearestPasses nearest_passes(const StoredResults& results, const Result& shortest,
                             const std::vector<const Axis*>& steady,
                             const std::set<int64_t>& lengths) {
  NearestPasses nearest;
  for (const StoredResult& result : results) {
    if (result.verdict() != Verdict::pass || result.implementation() != shortest.implementation)
      continue;
    Case c = result.axes();
    const auto agrees = [&](const Axis* axis) {
      return axis->value_in(c) == axis->value_in(shortest.axes);
    };
    const int64_t length = c.kv_len;
    if (length > shortest.axes.kv_len && (nearest.above == 0 || length < nearest.above) &&
        !lengths.contains(length) && std::ranges::all_of(steady, agrees)) {
      nearest.above = length;
    }
    c.kv_len = shortest.axes.kv_len;
    if (length < c.kv_len && length > nearest.below && c == shortest.axes) nearest.below = length;
  }
  return nearest;
}

/// What follows the first of them: ", 70 and 90", or " and 12 other lengths".
std::string later_lengths_text(const std::set<int64_t>& lengths) {
  if (lengths.size() > kLengthsInTitle)
    return " and " + counted(std::ssize(lengths) - 1, "other length");
  std::string text;
  for (const int64_t length : lengths) {
    if (length != *lengths.begin())
      text += (length == *lengths.rbegin() ? " and " : ", ") + with_commas(length);
  }
  return text;
}

Highlight describe(const StoredRun& run, const Rows& rows,
                   const std::vector<const Axis*>& often_changed) {
  const StoredResults& results = run.results;
  const Result shortest = results[rows.front()].whole();
  if (has_places(run)) {
    return {rows.front(),
            std::string(name_of(shortest.verdict)) + " first at " + run.extension->place(shortest),
            {counted(std::ssize(rows), "result") + ".", "Case: " + case_name(shortest.axes)}};
  }
  const int64_t longest = results[rows.back()].axes().kv_len;
  const bool spreads = longest > shortest.axes.kv_len;
  std::string extent = counted(std::ssize(rows), "result");
  if (spreads) extent += " at kv_len " + interval_text({shortest.axes.kv_len, longest});
  if (const std::string check = failed_check(*results[rows.front()].kind); !check.empty())
    extent += ", by the " + short_line(check) + " check";
  extent += ".";
  std::set<int64_t> lengths;
  for (const size_t row : rows) lengths.insert(results[row].axes().kv_len);
  const std::vector<const Axis*> steady = steady_axes(results, rows);
  const auto [good, recovery] = nearest_passes(results, shortest, steady, lengths);
  if (good > 0) extent += " The case below passes at kv_len = " + with_commas(good) + ".";
  if (recovery > 0) extent += " It passes again at kv_len = " + with_commas(recovery) + ".";

  const Axis& kv_len = axis_named("kv_len");
  Highlight highlight{rows.front(),
                      spreads && recovery == 0
                          ? title_of(shortest, kv_len, " from ")
                          : title_of(shortest, kv_len, " at ") + later_lengths_text(lengths),
                      {extent}};
  const std::string shared =
      rows.size() > 1 ? shared_axes(shortest.axes, steady, often_changed) : "";
  if (!shared.empty()) highlight.details.push_back("All have: " + shared);
  highlight.details.push_back((spreads ? "Shortest: " : "Case: ") + case_name(shortest.axes));
  return highlight;
}

}  // namespace

Highlights find_highlights(const Assessment& assessment, size_t most) {
  const StoredRun& run = assessment.run;
  const auto rank = [&](size_t row) {
    return std::tuple(!assessment.standings[row].fails,
                      !assessment.policy.fails(run.results[row].verdict()), turn_of(run, row));
  };
  std::vector<Highlight> shown;
  if (!run.searches.empty()) {
    const ResultIndex index(run.held);
    for (const SearchRecord& search : run.searches) add_search(assessment, index, search, shown);
  }
  std::vector<Rows> groups = group_alike(assessment);
  const size_t total = shown.size() + groups.size();
  // Describing a group reads every result, so only those that may be shown are described.
  std::ranges::stable_sort(groups, {}, [&](const Rows& rows) { return rank(rows.front()); });
  groups.resize(std::min(groups.size(), most));
  const std::vector<const Axis*> often_changed = axes_often_changed(run.results);
  for (const Rows& rows : groups) shown.push_back(describe(run, rows, often_changed));

  std::ranges::stable_sort(shown, {}, [&](const Highlight& one) { return rank(one.row); });
  shown.resize(std::min(total, most));
  for (Highlight& highlight : shown) {
    const std::string reason =
        assessment.waiver_reason(assessment.standings[highlight.row].finding);
    if (!reason.empty()) highlight.details.push_back("Waived: " + short_line(reason));
  }
  const auto omitted = static_cast<int64_t>(total - shown.size());
  return {std::move(shown), omitted};
}

}  // namespace attndiff
