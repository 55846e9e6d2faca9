#include "reports/search_record.hpp"

#include <algorithm>

#include "cases/sparse/sparse_case.hpp"
#include "cases/text.hpp"
#include "reports/json.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

constexpr size_t kRangesShown = 6;

Json number_or_null(const std::optional<int64_t>& number) {
  return number ? Json(*number) : Json();
}

std::vector<std::string> input_names(const SearchRecord& search) {
  std::vector<std::string> names;
  names.reserve(search.inputs.size());
  for (const int64_t input : search.inputs)
    names.push_back(value_text(axis_named("inputs"), input));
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

/// "kv_len = 4,100 (1,025 compressed rows)"
std::string setting_text(const SearchRecord& search, int64_t value) {
  const std::optional<int64_t> rows = compressed_rows(search.axes, *search.axis, value);
  return std::string(search.axis->name) + " = " + with_commas(value) +
         (rows ? " (" + counted(*rows, "compressed row") + ")" : "");
}

Json search_json(const SearchRecord& search) {
  Json axes = axes_json(search.axes);
  axes.erase(std::string(search.axis->name));
  axes["inputs"] = input_names(search);
  if (search.axes.kv_heads == kUnset && search.axis->field == &Case::heads)
    axes["kv_heads"] = "same";
  Json failing = Json::array();
  for (const FailingRange& range : search.failing)
    failing.push_back({{"first", range.first}, {"last", range.last}});
  Json probes = Json::array();
  for (const Probe& probe : search.probes) {
    probes.push_back({{"value", probe.value}, {"verdict", std::string(name_of(probe.verdict))}});
  }
  const bool failed = !search.failing.empty();
  return {{"impl", search.implementation},
          {"case", axes},
          {"axis", std::string(search.axis->name)},
          {"range", {{"first", search.first}, {"last", search.last}}},
          {"last_good", failed ? number_or_null(search.failing.front().good_before) : Json()},
          {"first_bad", failed ? Json(search.failing.front().first) : Json()},
          {"compressed_rows", rows_json(search)},
          {"failing", failing},
          {"repro", search.first_failure ? Json(search.first_failure->repro) : Json()},
          {"probes", probes}};
}

std::string span_text(int64_t first, int64_t last) {
  return first == last ? with_commas(first) : with_commas(first) + ".." + with_commas(last);
}

std::string threshold_text(const SearchRecord& search) {
  const FailingRange& range = search.failing.front();
  std::string text = "  last good  " + (range.good_before ? setting_text(search, *range.good_before)
                                                          : "none in the range");
  if (range.good_before && *range.good_before + 1 < range.first)
    text += " (what lies between could not be tested)";
  text += "\n  first bad  " + setting_text(search, range.first) + "\n";

  std::vector<std::string> spans;
  for (size_t i = 0; i < std::min(search.failing.size(), kRangesShown); ++i) {
    spans.push_back(span_text(search.failing[i].first, search.failing[i].last));
  }
  if (search.failing.size() > kRangesShown)
    spans.push_back("and " + with_commas(std::ssize(search.failing) - int64_t{kRangesShown}) +
                    " more");
  return text + "  failing    " + join(spans, ", ") + "\n";
}

std::string coverage_text(const SearchRecord& search) {
  const int64_t tested = search.tested_probes();
  const int64_t untested = std::ssize(search.probes) - tested;
  std::string text = "  probed     " + with_commas(tested) + " of the " +
                     counted(search.last - search.first + 1, "value") + " in " +
                     span_text(search.first, search.last) + "\n";
  if (untested == 0) return text;
  const auto is_untested = [](const Probe& probe) { return !is_tested(probe.verdict); };
  const int64_t least = std::ranges::find_if(search.probes, is_untested)->value;
  const int64_t most =
      std::find_if(search.probes.rbegin(), search.probes.rend(), is_untested)->value;
  return text + "  NOT tested " + counted(untested, "probe") + " in " + span_text(least, most) +
         ": " + first_line(search.untested_reason) + "\n";
}

}  // namespace

int64_t SearchRecord::tested_probes() const {
  return std::ranges::count_if(probes, [](const Probe& probe) { return is_tested(probe.verdict); });
}

std::string bisect_json(const std::vector<SearchRecord>& searches) {
  Json list = Json::array();
  for (const SearchRecord& search : searches) list.push_back(search_json(search));
  return dump({{"format_version", kFormatVersion}, {"searches", list}}, 2) + "\n";
}

std::string search_text(const SearchRecord& search) {
  Case shown = search.axes;
  shown.*search.axis->field = Case{}.*search.axis->field;
  std::string axes = case_text(shown);
  axes += (axes.empty() ? "inputs=" : " inputs=") + join(input_names(search), ",");
  std::string text = printable(search.implementation) + "  " + axes + "\n";
  if (!search.failing.empty()) {
    text += threshold_text(search);
  } else {
    text += search.tested_probes() > 0 ? "  no failure found\n" : "  nothing could be tested\n";
  }
  text += coverage_text(search);
  if (search.first_failure) {
    text += "  " + padded(name_of(search.first_failure->verdict), 11) +
            first_line(search.first_failure->message) + "\n  rerun      " +
            printable(search.first_failure->repro) + "\n";
  }
  return text;
}

}  // namespace attndiff
