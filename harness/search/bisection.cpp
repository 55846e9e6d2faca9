#include "harness/search/bisection.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "harness/search/case_probes.hpp"

namespace attndiff {
namespace {

/// About a tenth of a second of one core. It is no measured time, so that a search can be retraced.
constexpr double kMostWorkOfScannedValue = 1 << 24;
/// A product in a matrix multiplication costs far less than an element that is generated.
constexpr double kProductsForAnElement = 64;

double work_of(const SearchTarget& target, const Axis& axis, int64_t value) {
  Case c = target.axes;
  axis.set_in(c, value);
  const auto keys = static_cast<double>(c.kv_len);
  const auto rows = static_cast<double>(query_length(c) * heads_on_rank(c));
  const double vectors = 2 * (keys * static_cast<double>(kv_heads_on_rank(c)) + rows) +
                         rows * keys / kProductsForAnElement;
  return vectors * static_cast<double>(c.batch * c.head_dim * std::ssize(target.inputs));
}

int64_t greatest_cheap_value(const SearchTarget& target, const SearchRange& range) {
  return range.first + furthest_holding(range.last - range.first, [&](int64_t distance) {
           return work_of(target, *range.axis, range.first + distance) <= kMostWorkOfScannedValue;
         });
}

/// The sizes that the case itself cuts the axis into.
std::vector<int64_t> units_along(const Axis& axis, const Case& c) {
  std::vector<int64_t> units;
  const auto is = [&](auto... fields) { return ((axis.field == fields) || ...); };
  if (is(field_of<&Case::kv_len>, field_of<&Case::q_len>, field_of<&Case::shared_prefix>,
         field_of<&Case::window>, field_of<&Case::chunk>, field_of<&Case::prompt_window>)) {
    const bool selects_rows = reads(c, axis_of(field_of<&Case::compress_ratio>));
    units = {c.layout == Layout::paged || selects_rows ? c.page_size : 0, c.window, c.chunk};
    if (selects_rows)
      units.insert(units.end(), {c.page_size * c.compress_ratio, c.top_k * c.compress_ratio});
  } else if (is(field_of<&Case::heads>, field_of<&Case::kv_heads>)) {
    units = {c.kv_heads, c.tp};
  }
  std::erase_if(units, [](int64_t unit) { return unit < 2; });
  return units;
}

SearchRecord search_once(const SearchTarget& target, const SearchRange& range,
                         Implementation& implementation, const BisectionContext& context) {
  CaseProbes probes(target, range, implementation, context);
  SearchOptions options = context.options;
  options.units = units_along(*range.axis, target.axes);
  options.scan_up_to = greatest_cheap_value(target, range);
  options.is_possible = [&](int64_t value) { return probes.is_possible(value); };
  options.kernels_at = [&](int64_t value) { return probes.kernels_at(value); };
  SearchOutcome outcome = search_failures(
      {range.first, range.last}, context.settings.policy,
      [&](int64_t value) { return probes.verdict_at(value); }, options);

  SearchRecord record{target.axes,
                      target.inputs,
                      implementation.config().name,
                      range.axis,
                      range.first,
                      range.last,
                      std::move(outcome.probes),
                      std::move(outcome.failing),
                      std::nullopt,
                      {},
                      std::move(outcome.regions),
                      options.max_modulus,
                      outcome.cut_short,
                      std::move(outcome.switches)};
  if (!record.failing.empty()) record.first_failure = probes.deciding(record.failing.front().first);
  const auto untested = std::ranges::find_if_not(record.probes, is_tested, &Probe::verdict);
  if (untested != record.probes.end())
    record.untested_reason = probes.deciding(untested->value).message;
  std::set<int64_t> at_boundaries;
  for (const FailingRange& bad : record.failing) {
    at_boundaries.insert({bad.good_before.value_or(bad.first), bad.first, bad.last, bad.last + 1});
  }
  for (const int64_t value : at_boundaries) probes.audit_oracle(value);
  return record;
}

}  // namespace

const Axis& integer_axis_named(std::string_view name) {
  const Axis& axis = axis_named(name);
  if (axis.takes.kind != AxisKind::integer)
    throw InputError(std::string(name) + " is not an integer axis");
  return axis;
}

SearchRange parse_search_range(const Axis& axis, const std::string& text) {
  const size_t dots = text.find("..");
  if (dots == std::string::npos)
    throw InputError("expected FIRST..LAST, such as 1..1M, not " + in_quotes(text));
  const SearchRange range{&axis, parse_value(axis, text.substr(0, dots)),
                          parse_value(axis, text.substr(dots + 2))};
  if (find_word(axis, range.first) != nullptr || range.first > range.last)
    throw InputError(in_quotes(text) + " must run from a number up to a number");
  return range;
}

std::vector<SearchTarget> search_targets(const std::vector<Case>& cases, const Axis& axis) {
  std::vector<SearchTarget> targets;
  std::map<uint64_t, size_t> index_of;
  for (const Case& c : cases) {
    Case open = c;
    open.inputs = Case{}.inputs;
    // No real value, so that it cannot make another axis look idle, as batch 1 does to lengths.
    axis.set_in(open, -1);
    const auto [entry, is_new] = index_of.try_emplace(case_id(open), targets.size());
    if (is_new) targets.push_back({open, {}});
    std::vector<Generator>& inputs = targets[entry->second].inputs;
    if (std::ranges::count(inputs, c.inputs) == 0) inputs.push_back(c.inputs);
  }
  return targets;
}

SearchRecord bisect(const SearchTarget& target, const SearchRange& range,
                    Implementation& implementation, const BisectionContext& context) {
  const auto oracle_faults = [oracle = implementation.oracle()] {
    return oracle != nullptr ? oracle->faults() : "";
  };
  const std::string faults = oracle_faults();
  const SearchRecord record = search_once(target, range, implementation, context);
  // Any probe may have rested on the GPU oracle's word.
  return oracle_faults() != faults ? search_once(target, range, implementation, context) : record;
}

}  // namespace attndiff
