#include "harness/search/bisection.hpp"

#include <algorithm>
#include <map>

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "harness/driver/interruption.hpp"
#include "harness/driver/judge.hpp"
#include "harness/search/threshold_search.hpp"

namespace attndiff {

SearchRange parse_search_range(const std::string& axis_name, const std::string& range) {
  const Axis& axis = located_at("--axis", [&]() -> const Axis& { return axis_named(axis_name); });
  if (axis.kind != AxisKind::integer)
    throw InputError("--axis", axis_name + " is not an integer axis");
  return located_at("--range", [&] {
    const size_t dots = range.find("..");
    if (dots == std::string::npos)
      throw InputError("expected FIRST..LAST, such as 1..1M, not " + in_quotes(range));
    const SearchRange parsed{&axis, parse_value(axis, range.substr(0, dots)),
                             parse_value(axis, range.substr(dots + 2))};
    if (find_word(axis, parsed.first) != nullptr || parsed.first > parsed.last) {
      throw InputError(in_quotes(range) + " must run from a number up to a number");
    }
    return parsed;
  });
}

std::vector<SearchTarget> search_targets(const std::vector<Case>& cases, const Axis& axis) {
  std::vector<SearchTarget> targets;
  std::map<uint64_t, size_t> index_of;
  for (const Case& c : cases) {
    Case open = c;
    open.inputs = Case{}.inputs;
    // No real value, so that it cannot make another axis look idle, as batch 1 does to lengths.
    open.*axis.field = -1;
    const auto [entry, is_new] = index_of.try_emplace(case_id(open), targets.size());
    if (is_new) targets.push_back({open, {}});
    std::vector<int64_t>& inputs = targets[entry->second].inputs;
    if (std::ranges::count(inputs, c.inputs) == 0) inputs.push_back(c.inputs);
  }
  return targets;
}

SearchRecord bisect(const SearchTarget& target, const SearchRange& range,
                    Implementation& implementation, const Settings& settings,
                    const ResultIndex& earlier,
                    const std::function<void(const Result&)>& on_result) {
  Judge judge(settings);
  std::map<int64_t, Result> deciding;
  const auto verdict_at = [&](int64_t value) {
    Case c = target.axes;
    c.*range.axis->field = value;
    Result& worst = deciding[value];
    if (std::optional<CaseFault> fault = find_fault(c)) {
      worst.message = std::move(fault->cause);
      return Verdict::inconclusive;
    }
    for (const int64_t inputs : target.inputs) {
      throw_if_interrupted();
      c.inputs = inputs;
      const Result* stored = earlier.find(implementation.config().name, c);
      Result result = stored != nullptr ? *stored : judge.judge(c, implementation);
      if (stored == nullptr) on_result(result);
      const bool fails = settings.policy.fails(result.verdict);
      if (fails || result.verdict > worst.verdict) worst = std::move(result);
      if (fails) break;
    }
    return worst.verdict;
  };
  SearchOutcome outcome = search_thresholds(range.first, range.last, settings.policy, verdict_at);

  SearchRecord record{target.axes,
                      target.inputs,
                      implementation.config().name,
                      range.axis,
                      range.first,
                      range.last,
                      std::move(outcome.probes),
                      std::move(outcome.failing),
                      std::nullopt,
                      {}};
  if (!record.failing.empty()) record.first_failure = deciding[record.failing.front().first];
  const auto untested = std::ranges::find_if_not(record.probes, is_tested, &Probe::verdict);
  if (untested != record.probes.end()) record.untested_reason = deciding[untested->value].message;
  return record;
}

}  // namespace attndiff
