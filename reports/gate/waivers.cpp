#include "reports/gate/waivers.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "cases/suite/case_filter.hpp"
#include "cases/text.hpp"

namespace attndiff {
namespace {

/// The whole text may match, or a piece between `separators`: gfx942 in gfx942:sramecc+:xnack-.
bool matches(const std::vector<std::string>& patterns, const std::string& text,
             std::string_view separators) {
  std::vector<std::string> pieces = split(text, separators);
  pieces.push_back(text);
  for (const std::string& pattern : patterns) {
    for (const std::string& piece : pieces) {
      if (pattern == piece || fnmatch(pattern.c_str(), piece.c_str(), 0) == 0) return true;
    }
  }
  return patterns.empty();
}

/// The results of one run that a waiver speaks of.
class Scope {
 public:
  Scope(const Waiver& waiver, const StoredRun& run, const StoredRun* baseline)
      : axes_(waiver.cases.axes) {
    for (const ImplementationRecord& record : run.record.implementations) add(waiver, run, record);
    if (baseline == nullptr) return;
    for (const ImplementationRecord& record : baseline->record.implementations) {
      if (run.implementation(record.name) == nullptr) add(waiver, *baseline, record);
    }
  }

  bool holds(const StoredResult& result) const {
    return names_.contains(result.implementation()) && matches_all(axes_, result.axes());
  }

 private:
  void add(const Waiver& waiver, const StoredRun& run, const ImplementationRecord& record) {
    const bool on_cpu = record.problem.empty() && record.gpu.empty();
    const Facts& gpu = on_cpu || !record.gpu_facts.empty() ? record.gpu_facts : run.record.gpu;
    if (matches(waiver.implementations, record.name, "") &&
        matches(waiver.architectures, on_cpu ? "cpu" : fact_named(gpu, "architecture"), ":") &&
        matches(waiver.versions, record.version, " +,()") &&
        matches(waiver.runtime_versions, fact_named(gpu, "runtime_version"), "")) {
      names_.insert(record.name);
    }
  }

  std::vector<ValueSet> axes_;
  std::set<std::string> names_;
};

bool is_of_its_kind(const Waiver& waiver, const Finding& finding) {
  if (finding.change == Change::coverage_lost) return waiver.coverage_lost;
  if (finding.change == Change::too_slow)
    return std::ranges::count(waiver.verdicts, Verdict::slow) > 0;
  if (finding.change != Change::new_failure && finding.change != Change::known_failure)
    return false;
  return waiver.any_failure || std::ranges::count(waiver.verdicts, finding.result().verdict()) > 0;
}

}  // namespace

void apply_waivers(const std::vector<Waiver>& waivers, const StoredRun& run,
                   const std::string& today, Comparison& comparison) {
  for (const Waiver& waiver : waivers) {
    const Scope scope(waiver, run, comparison.baseline);
    const bool expired = !waiver.expires.empty() && waiver.expires < today;
    WaiverUse use{waiver.where, waiver.reason, waiver.expires};
    for (Finding& finding : comparison.findings) {
      if (!is_of_its_kind(waiver, finding) || !scope.holds(finding.result())) continue;
      ++use.matched;
      if (!expired && !finding.waiver)
        finding.waiver = static_cast<uint32_t>(comparison.waivers.size());
    }
    const auto was_tested = [&](const StoredResult& result) {
      return result.kind->was_tested && scope.holds(result);
    };
    if (expired) {
      use.state = WaiverUse::State::expired;
    } else if (use.matched > 0) {
      use.state = WaiverUse::State::applied;
    } else if (std::ranges::none_of(run.results, was_tested)) {
      use.state = WaiverUse::State::out_of_scope;
    }
    comparison.waivers.push_back(std::move(use));
  }
}

}  // namespace attndiff
