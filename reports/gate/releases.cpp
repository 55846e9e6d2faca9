#include "reports/gate/releases.hpp"

#include <algorithm>
#include <limits>

#include "cases/text.hpp"
#include "reports/gate/change_rules.hpp"
#include "reports/gate/thresholds.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

constexpr size_t kHistoriesShown = 20;

using Table = std::vector<std::vector<std::string>>;

std::string versions_of(const RunRecord& run) {
  std::vector<std::string> versions;
  const auto add = [&](const std::string& version) {
    if (!trimmed(version).empty() && std::ranges::count(versions, version) == 0)
      versions.push_back(version);
  };
  for (const ImplementationRecord& record : run.implementations) {
    add(record.version);
    add(fact_named(record.gpu_facts, "runtime") + " " +
        fact_named(record.gpu_facts, "runtime_version"));
  }
  return first_line(join(versions, ", "));
}

std::string history_text(const ThresholdHistory& history, std::span<const StoredRun> releases) {
  Case shown = history.axes;
  history.axis->set_in(shown, history.axis->usual());
  const std::string axes = case_text(shown);
  Table table = {{"  release", "last good", "first bad", ""}};
  for (size_t i = 0; i < releases.size(); ++i) {
    const Threshold& threshold = history.releases[i];
    const char* no_failure = threshold.tested.empty() ? "not tested" : "none";
    table.push_back({"  " + releases[i].folder.string(),
                     threshold.last_good ? with_commas(*threshold.last_good) : "-",
                     threshold.first_bad ? with_commas(*threshold.first_bad) : no_failure,
                     std::ranges::count(history.moved_in, i) > 0 ? "moved" : ""});
  }
  return "Threshold along " + std::string(history.axis->name) + ": " +
         (history.implementation.empty() ? "" : printable(history.implementation) + "  ") +
         (axes.empty() ? "(every other axis at its default)" : axes) + "\n" +
         table_text(table, "lrrl") +
         (history.moved_in.empty()
              ? "    it was not seen to move"
              : "    it first moved in " +
                    printable(releases[history.moved_in.front()].folder.string())) +
         "\n\n";
}

}  // namespace

std::vector<StoredRun> implementations_as_releases(const StoredRun& run) {
  std::vector<StoredRun> releases;
  for (const ImplementationRecord& record : run.record.implementations) {
    StoredRun& release = releases.emplace_back(StoredRun{record.name,
                                                         run.record,
                                                         run.results.of_implementation(record.name),
                                                         {},
                                                         {},
                                                         run.extension});
    release.record.implementations = {record};
    // Each was timed against its own baseline, and not against its neighbour.
    release.record.fail_slower.reset();
    // The exit code speaks of all of them.
    if (run.finished()) release.record.exit_code = 0;
    for (const Result& result : run.held) {
      if (result.implementation == record.name) release.held.push_back(result);
    }
    for (const SearchRecord& search : run.searches) {
      if (search.implementation == record.name) release.searches.push_back(search);
    }
  }
  return releases;
}

std::vector<Comparison> compare_in_order(std::span<const StoredRun> releases, Pairing pairing) {
  std::vector<Comparison> steps;
  for (size_t i = 1; i < releases.size(); ++i)
    steps.push_back(compare_runs(&releases[i - 1], releases[i], pairing));
  return steps;
}

std::string releases_text(std::span<const StoredRun> releases, std::span<const Comparison> steps) {
  Table table = {{"release", "version", "tested", "failed"}};
  for (const StoredRun& release : releases) {
    const FailurePolicy policy = release.policy();
    const auto fails = [&](Verdict verdict) { return policy.fails(verdict); };
    table.push_back(
        {release.folder.string(), versions_of(release.record),
         with_commas(release.results.count_tested()),
         with_commas(std::ranges::count_if(release.results, fails, &StoredResult::verdict))});
  }
  for (size_t i = 0; i < kChangeCount; ++i) {
    const auto change = static_cast<Change>(i);
    const auto occurs = [&](const Comparison& step) { return step.count(change) > 0; };
    if (change != Change::bits_changed && std::ranges::none_of(steps, occurs)) continue;
    table[0].emplace_back(name_of(change));
    table[1].emplace_back("-");
    for (size_t step = 0; step < steps.size(); ++step) {
      const bool measurable = change_rules(&releases[step], releases[step + 1]).same_inputs ||
                              (change != Change::bits_changed && change != Change::error_grown);
      table[step + 2].push_back(measurable ? with_commas(steps[step].count(change)) : "-");
    }
  }
  return "Releases, each against the one before\n" +
         table_text(table, "ll" + std::string(table[0].size() - 2, 'r')) + "\n";
}

std::string thresholds_text(std::span<const StoredRun> releases, Pairing pairing, bool only_moved) {
  // A bisection was asked for each of its thresholds; a sweep may have thousands.
  const size_t most =
      releases.back().is_bisection() ? std::numeric_limits<size_t>::max() : kHistoriesShown;
  const auto [histories, omitted] = threshold_histories(releases, pairing, only_moved, most);
  std::string text;
  for (const ThresholdHistory& history : histories) text += history_text(history, releases);
  if (omitted > 0) text += "And " + counted(omitted, "more threshold") + ".\n\n";
  return text;
}

}  // namespace attndiff
