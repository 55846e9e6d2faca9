#include "reports/store/search_record.hpp"

#include <algorithm>

#include "cases/text.hpp"
#include "reports/store/json.hpp"
#include "reports/store/needle_json.hpp"
#include "reports/summary/round_numbers.hpp"
#include "reports/summary/search_coverage.hpp"
#include "reports/summary/search_text.hpp"

namespace attndiff {
namespace {

Json number_or_null(const std::optional<int64_t>& number) {
  return number ? Json(*number) : Json();
}

Json interval_json(int64_t first, int64_t last) {
  return {{"first", first}, {"last", last}};
}

std::vector<std::string> input_names(const SearchRecord& search) {
  std::vector<std::string> names;
  names.reserve(search.inputs.size());
  for (const Generator input : search.inputs)
    names.push_back(value_text(axis_named("inputs"), axis_value(input)));
  return names;
}

/// The threshold of a sparse case, in the unit that its kernels count in. Null for any other.
Json rows_json(const SearchRecord& search) {
  if (search.failing.empty()) return {};
  const auto rows = [&](std::optional<int64_t> value) {
    return number_or_null(value ? compressed_rows(search.axes, *search.axis, *value) : value);
  };
  const FailingRange& range = search.failing.front();
  if (rows(range.first).is_null()) return {};
  return {{"last_good", rows(range.good_before)}, {"first_bad", rows(range.first)}};
}

Json region_json(const SearchRecord& search, const Region& region) {
  const RegionTally tally = tally_of(region, search.probes);
  Json json = interval_json(region.values.first, region.values.last);
  json["kind"] = std::string(kRegionKindNames.at(static_cast<size_t>(region.kind)));
  if (region.kind == RegionKind::periodic) {
    json["modulus"] = region.modulus;
    for (const Interval& run : region.residues)
      json["residues"].push_back(interval_json(run.first, run.last));
  }
  json["probed"] = tally.probed;
  json["inferred"] = tally.inferred;
  json["tries"] = tally.tries;
  json["failures"] = tally.failures;
  json["text"] = region_text(search, region);
  return json;
}

Json probe_json(const Probe& probe) {
  Json json = {{"value", probe.value}, {"verdict", std::string(name_of(probe.verdict))}};
  if (probe.tries != 1) {
    json["tries"] = probe.tries;
    json["failures"] = probe.failures;
  }
  return json;
}

/// False if a pattern has runs that `failing` leaves out.
bool lists_every_run(const SearchRecord& search) {
  return std::ssize(search.failing) < kMostInferredRanges;
}

Json search_json(const SearchRecord& search) {
  Json axes = axes_json(search.axes);
  axes.erase(std::string(search.axis->name));
  axes["inputs"] = input_names(search);
  if (search.axes.kv_heads == kUnset && search.axis->is<&Case::heads>()) axes["kv_heads"] = "same";
  Json failing = Json::array();
  for (const FailingRange& range : search.failing) {
    failing.push_back(interval_json(range.first, range.last));
    if (range.inferred) failing.back()["inferred"] = true;
  }
  Json regions = Json::array();
  for (const Region& region : search.regions) regions.push_back(region_json(search, region));
  Json probes = Json::array();
  for (const Probe& probe : search.probes) probes.push_back(probe_json(probe));
  const bool failed = !search.failing.empty();
  return {{"impl", search.implementation},
          {"case", axes},
          {"axis", std::string(search.axis->name)},
          {"range", interval_json(search.first, search.last)},
          {"last_good", failed ? number_or_null(search.failing.front().good_before) : Json()},
          {"first_bad", failed ? Json(search.failing.front().first) : Json()},
          {"compressed_rows", rows_json(search)},
          {"regions", regions},
          {"round", round_boundaries(search)},
          {"may_miss", possible_misses(search)},
          {"max_modulus", search.max_modulus},
          {"cut_short", search.cut_short},
          {"untested_reason", search.untested_reason},
          {"repro", search.first_failure ? Json(search.first_failure->repro) : Json()},
          {"lists_every_run", lists_every_run(search)},
          {"failing", failing},
          {"probes", probes}};
}

}  // namespace

int64_t SearchRecord::tested_probes() const {
  return std::ranges::count_if(probes, [](const Probe& probe) { return is_tested(probe.verdict); });
}

Case SearchRecord::case_at(int64_t value) const {
  Case c = axes;
  axis->set_in(c, value);
  return c;
}

std::string bisect_json(const std::vector<SearchRecord>& searches) {
  Json list = Json::array();
  for (const SearchRecord& search : searches) {
    list.push_back(search_json(search));
    if (search.needle) list.back()["needle"] = needle_finding_json(*search.needle);
  }
  return dump({{"format_version", kFormatVersion}, {"searches", list}}, 2) + "\n";
}

std::string search_case_text(const SearchRecord& search) {
  Case shown = search.case_at(search.axis->usual());
  shown.inputs = Case{}.inputs;
  std::string axes = case_text(shown);
  if (shown.activations != kUnset) return axes;
  return axes + (axes.empty() ? "inputs=" : " inputs=") + join(input_names(search), ",");
}

}  // namespace attndiff
