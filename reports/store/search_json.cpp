#include "reports/store/search_json.hpp"

#include <algorithm>

#include "cases/text.hpp"
#include "reports/store/case_json.hpp"
#include "reports/store/extension.hpp"
#include "reports/store/format_version.hpp"
#include "reports/store/result_index.hpp"

namespace attndiff {
namespace search_fields {
namespace {

using namespace codec;

constexpr int64_t kLargestAxisValue = int64_t{1} << 40;

constexpr auto kEnds = [](auto& json, auto& range) {
  json.required("first", range.first);
  json.required("last", range.last);
};

constexpr auto kCheckEnds = [](const auto& range) {
  if (range.first >= 0 && range.first <= range.last && range.last <= kLargestAxisValue) return;
  throw InputError("this is damaged: " + std::to_string(range.first) + ".." +
                   std::to_string(range.last) + " is not a range");
};

void check_region(const Region& region) {
  kCheckEnds(region.values);
  if (region.modulus < 1 || region.modulus > kLargestModulus)
    throw InputError("this is damaged: a modulus is " + with_commas(region.modulus));
}

constexpr auto kFailingRange = checked(object_of([](auto& json, auto& range) {
                                         kEnds(json, range);
                                         json.field_if(range.inferred, "inferred", range.inferred);
                                       }),
                                       kCheckEnds);

constexpr Codec kAxis{
    [](const Axis* axis) { return Json(std::string(axis->name)); },
    [](const JsonValue& json, const Axis*& axis) { axis = &axis_named(json.text()); }};

/// The case has a list of inputs, and lacks the axis that was searched.
Json searched_case_json(const SearchRecord& search) {
  Json axes = axes_json(search.axes);
  axes.erase(std::string(search.axis->name));
  axes["inputs"] = input_names(search);
  if (search.axes.kv_heads == kUnset && search.axis->is<&Case::heads>()) axes["kv_heads"] = "same";
  return axes;
}

void read_searched_case(const JsonValue& axes, SearchRecord& search) {
  search.axes = read_axes(axes);
  std::vector<std::string> names;
  FieldReader(axes).field("inputs", names);
  for (const std::string& name : names)
    assign(search.inputs.emplace_back(), parse_value(axis_named("inputs"), name));
}

/// The threshold of a sparse case, in the unit that its kernels count in. Null for any other.
Json rows_json(const SearchRecord& search) {
  if (search.failing.empty()) return {};
  const auto rows = [&](std::optional<int64_t> value) {
    return kOptional.write(value ? compressed_rows(search.axes, *search.axis, *value) : value);
  };
  const FailingRange& range = search.failing.front();
  if (rows(range.first).is_null()) return {};
  return {{"last_good", rows(range.good_before)}, {"first_bad", rows(range.first)}};
}

auto region_of(const SearchRecord& search, const SearchWording& wording) {
  const auto fields = [&search, &wording](auto& json, auto& region) {
    const auto tally = [&] { return tally_of(region, search.probes); };
    kEnds(json, region.values);
    json.required("kind", region.kind, one_of(kRegionKindNames, "kind of region"));
    const bool is_periodic = region.kind == RegionKind::periodic;
    json.field_if(is_periodic, "modulus", region.modulus);
    json.field_if(is_periodic, "residues", region.residues,
                  list_of(checked(object_of(kEnds), kCheckEnds)));
    json.derived("probed", [&] { return tally().probed; });
    json.derived("inferred", [&] { return tally().inferred; });
    json.derived("tries", [&] { return tally().tries; });
    json.derived("failures", [&] { return tally().failures; });
    json.derived("text", [&] { return wording.region(search, region); });
  };
  return checked(object_of(fields), &check_region);
}

auto switch_of(const SearchRecord& search, const SearchWording& wording) {
  const auto fields = [&search, &wording](auto& json, auto& change) {
    json.required("before", change.before);
    json.required("first", change.first);
    json.field("dropped", change.dropped);
    json.field("added", change.added);
    json.derived("text", [&] { return wording.kernel_switch(search, change); });
  };
  return checked(object_of(fields), [](const KernelSwitch& change) {
    kCheckEnds(Interval{change.before, change.first});
  });
}

/// Whether a single try failed follows from its verdict.
auto probe_under(const FailurePolicy& policy) {
  return object_of([&policy](auto& json, auto& probe) {
    json.required("value", probe.value);
    json.required("verdict", probe.verdict, one_of(kVerdictNames, "verdict"));
    json.field_if(probe.tries != 1, "tries", probe.tries);
    json.field_if(probe.tries != 1, "failures", probe.failures,
                  null_means(policy.fails(probe.verdict) ? 1 : 0));
  });
}

/// Only a writer needs `wording`, and only a reader `policy`.
auto search_of(const SearchWording& wording, const FailurePolicy& policy) {
  return object_of([&wording, &policy](auto& json, auto& search) {
    json.required("impl", search.implementation);
    json.required("case", search, Codec{&searched_case_json, &read_searched_case});
    json.required("axis", search.axis, kAxis);
    json.required("range", search, object_of(kEnds));
    json.derived("last_good", [&] {
      return search.failing.empty() ? Json() : kOptional.write(search.failing.front().good_before);
    });
    json.derived("first_bad", [&] {
      return search.failing.empty() ? Json() : Json(search.failing.front().first);
    });
    json.derived("compressed_rows", [&] { return rows_json(search); });
    json.field("regions", search.regions, list_of(region_of(search, wording)));
    json.field("switches", search.switches, list_of(switch_of(search, wording)));
    json.derived("round", [&] { return wording.round(search); });
    json.derived("may_miss", [&] { return wording.may_miss(search); });
    json.field("max_modulus", search.max_modulus);
    json.field("cut_short", search.cut_short);
    json.field("untested_reason", search.untested_reason);
    json.derived("repro", [&] {
      return search.first_failure ? Json(shell_line(search.first_failure->repro)) : Json();
    });
    json.derived("lists_every_run",
                 [&] { return std::ssize(search.failing) < kMostInferredRanges; });
    json.field("failing", search.failing, list_of(kFailingRange));
    json.field("probes", search.probes, list_of(probe_under(policy)));
  });
}

/// Fills in what follows from the run's results, and what the first files of format 1 lack.
void complete(const FieldReader& stored, const ResultIndex& index, SearchRecord& search) {
  search.axis->set_in(search.axes, -1);
  note_good_before(search.probes, search.failing);
  if (!search.failing.empty()) {
    if (const Result* first = index.deciding(search, search.failing.front().first))
      search.first_failure = *first;
  }
  if (!stored.has("regions")) {
    for (const FailingRange& range : search.failing)
      search.regions.push_back({RegionKind::solid, {range.first, range.last}});
  }
  const auto untested = std::ranges::find_if_not(search.probes, is_tested, &Probe::verdict);
  if (untested != search.probes.end() && !stored.has("untested_reason")) {
    const Result* result = index.deciding(search, untested->value);
    search.untested_reason = result != nullptr ? result->message : "there is no such case";
  }
}

constexpr auto kDocument = object_of([](auto& json, auto& searches) {
  format_version_field(json);
  json.required("searches", searches);
});

}  // namespace
}  // namespace search_fields

std::string searches_json(const std::vector<SearchRecord>& searches, const SearchWording& wording) {
  using namespace search_fields;
  Json::array_t list;
  for (const SearchRecord& search : searches) {
    Json& json = list.emplace_back(search_of(wording, {}).write(search));
    if (search.extension != nullptr)
      json[std::string(search.extension->command)] = search.extension->write_search(search);
  }
  return dump(kDocument.write(list), 2) + "\n";
}

std::vector<SearchRecord> parse_searches(const std::string& text, const StoredRun& run) {
  using namespace search_fields;
  const JsonDocument document(text);
  std::span<const JsonValue> list;
  kDocument.read(document.root(), list);
  const ResultIndex index(run.held);
  const Extension* extension = run.extension;
  std::vector<SearchRecord> searches;
  for (const JsonValue& object : list) {
    SearchRecord& search = searches.emplace_back();
    search_of({}, run.policy()).read(object, search);
    const FieldReader json(object);
    complete(json, index, search);
    if (extension == nullptr || !json.has(extension->command)) continue;
    search.extension = extension;
    json.field(extension->command, search, Codec{extension->write_search, extension->read_search});
  }
  return searches;
}

}  // namespace attndiff
