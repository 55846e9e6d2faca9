#include "reports/store/stored_run.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <limits>

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "reports/store/json.hpp"
#include "reports/store/needle_json.hpp"
#include "reports/store/result_index.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLinesInBatch = 1024;
constexpr int64_t kLargestAxisValue = int64_t{1} << 40;

/// A field that is absent reads as null, so that older files need not have newer fields.
const Json& field(const Json& object, const char* name) {
  static const Json null;
  const auto found = object.find(name);
  return found == object.end() ? null : *found;
}

const Json& required(const Json& object, const char* name) {
  const Json& value = field(object, name);
  if (value.is_null()) throw InputError(in_quotes(name) + " is missing");
  return value;
}

template <typename Value>
Value value_or(const Json& object, const char* name, const Value& fallback = {}) {
  const Json& value = field(object, name);
  return value.is_null() ? fallback : value.get<Value>();
}

std::string text_of(const Json& object, const char* name) {
  return value_or<std::string>(object, name);
}

std::vector<std::string> texts_of(const Json& object, const char* name) {
  return value_or<std::vector<std::string>>(object, name);
}

std::string scalar_text(const Json& value) {
  if (value.is_number_integer()) return std::to_string(value.get<int64_t>());
  if (value.is_boolean()) return value.get<bool>() ? "true" : "false";
  return value.is_string() ? value.get<std::string>() : dump(value, -1);
}

Facts facts_of(const Json& object, const char* name) {
  Facts facts;
  for (const auto& entry : field(object, name).items())
    facts.emplace_back(entry.key(), scalar_text(entry.value()));
  return facts;
}

uint64_t read_hash(const Json& value) {
  const auto& text = value.get_ref<const std::string&>();
  uint64_t hash = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, hash, 16);
  if (error != std::errc{} || rest != end) throw InputError(in_quotes(text) + " is not a hash");
  return hash;
}

Verdict read_verdict(const Json& value) {
  const auto& name = value.get_ref<const std::string&>();
  const auto* const found = std::ranges::find(kVerdictNames, name);
  if (found == kVerdictNames.end()) throw InputError("unknown verdict " + in_quotes(name));
  return static_cast<Verdict>(found - kVerdictNames.begin());
}

/// Axes that the file lacks stay at their defaults, and those that this build lacks are passed
/// over.
Case read_axes(const Json& axes) {
  Case c;
  for (const auto& entry : axes.items()) {
    const Axis* axis = find_axis(entry.key());
    if (axis != nullptr && !entry.value().is_array())
      axis->set_in(c, parse_value(*axis, scalar_text(entry.value())));
  }
  return c;
}

RowId read_row(const Json& row) {
  RowId id;
  id.sequence = value_or<decltype(id.sequence)>(row, "sequence");
  id.head = value_or<decltype(id.head)>(row, "head");
  id.query = value_or<decltype(id.query)>(row, "query");
  return id;
}

Measurement read_measurement(const Json& line) {
  constexpr double kInfinite = std::numeric_limits<double>::infinity();
  Measurement measured;
  ErrorTally& errors = measured.errors;
  const double rel_l2 = value_or(line, "rel_l2", kInfinite);
  errors.squared_error = rel_l2 * rel_l2;
  errors.squared_truth = 1;
  errors.worst_row_rel_l2 = value_or(line, "worst_row_rel_l2", kInfinite);
  errors.budget_ratio = value_or(line, "budget_ratio", kInfinite);
  errors.drift_ratio = value_or(line, "drift_ratio", kInfinite);
  errors.lse_ratio = value_or(line, "lse_ratio", -1.0);
  errors.worst_row = read_row(field(line, "worst_row"));
  errors.rows = value_or<int64_t>(line, "rows_checked");
  const Json& span = field(line, "over_budget_span");
  errors.over_budget = {value_or<int64_t>(line, "rows_over_budget"), read_row(field(span, "least")),
                        read_row(field(span, "most"))};
  measured.rows_total = value_or<int64_t>(line, "rows_total");
  measured.output_hash = read_hash(field(line, "output_hash"));
  if (const Json& hash = field(line, "first_sequence_hash"); !hash.is_null())
    measured.first_sequence_hash = read_hash(hash);
  if (!field(line, "bit_equal").is_null())
    measured.reruns_equal = value_or<bool>(line, "bit_equal");
  for (const auto& invariant : field(line, "same_bits").items())
    measured.same_bits.emplace_back(invariant.key(), invariant.value().get<bool>());
  measured.path = text_of(line, "path");
  measured.oracle = text_of(line, "oracle");
  measured.splits = value_or<int64_t>(line, "splits_used");
  measured.wall_seconds = value_or<double>(line, "wall_seconds");
  measured.cpu_seconds = value_or<double>(line, "cpu_seconds");
  measured.device_seconds = value_or<double>(line, "device_seconds");
  return measured;
}

Result read_result(const Json& line) {
  Result result;
  result.axes = normalised(read_axes(required(line, "case")));
  // Ids leave out defaults, so this lets through an unknown axis only where it has no effect.
  if (case_id(result.axes) != read_hash(required(line, "id")))
    throw InputError("the id is not that of the case; a newer attndiff may have written it");
  result.implementation = required(line, "impl").get<std::string>();
  result.verdict = read_verdict(required(line, "verdict"));
  result.message = text_of(line, "message");
  result.device = text_of(line, "device");
  if (const Json& index = field(line, "gpu_index"); !index.is_null())
    result.gpu_index = index.get<int64_t>();
  result.rounding = texts_of(line, "rounding");
  result.in_scope = value_or(line, "in_scope", true);
  const Json& checks = field(line, "checks");
  result.checks.reserve(checks.size());
  for (const auto& check : checks.items())
    result.checks.push_back({check.key(), read_verdict(check.value())});
  if (!field(line, "output_hash").is_null()) result.measured = read_measurement(line);
  result.repro = text_of(line, "repro");
  if (const Json& probe = field(line, "needle"); !probe.is_null()) {
    result.needle = read_needle_probe(probe);
    if (result.checks.empty()) throw InputError("'checks' is missing");
  }
  return result;
}

ShardRecord read_shard(const Json& json) {
  ShardRecord shard{required(json, "index").get<int64_t>(),
                    required(json, "count").get<int64_t>(),
                    required(json, "all_cases").get<int64_t>(),
                    text_of(json, "all_cases_hash"),
                    text_of(json, "all_ids_sum"),
                    value_or<bool>(json, "named_by_impl")};
  if (shard.index < 1 || shard.index > shard.count)
    throw InputError("this is damaged: there is no shard " + shard.text());
  return shard;
}

RunRecord read_record(const Json& json) {
  RunRecord run;
  run.attndiff_version = text_of(json, "attndiff_version");
  run.inputs_revision = value_or<int64_t>(json, "inputs_revision", 1);
  run.command = required(json, "command").get<std::string>();
  run.suite = text_of(json, "suite");
  run.started = text_of(json, "started");
  run.working_folder = text_of(json, "working_folder");
  run.cases = value_or<int64_t>(json, "cases");
  run.cases_hash = text_of(json, "cases_hash");
  if (const Json& shard = field(json, "shard"); !shard.is_null()) run.shard = read_shard(shard);
  run.merged_shards = value_or<int64_t>(json, "merged_shards");
  run.fail_on = texts_of(json, "fail_on");
  if (const Json& share = field(json, "min_tested"); !share.is_null())
    run.min_tested = share.get<double>();
  run.settings = facts_of(json, "settings");
  run.host = facts_of(field(json, "environment"), "host");
  run.gpu = facts_of(field(json, "environment"), "gpu");
  for (const Json& entry : field(json, "implementations")) {
    run.implementations.push_back(
        {text_of(entry, "name"), text_of(entry, "path"), text_of(entry, "problem"),
         text_of(entry, "version"), text_of(entry, "gpu"), texts_of(entry, "rounding"),
         texts_of(entry, "promises"), facts_of(entry, "gpu_facts"), facts_of(entry, "libraries"),
         facts_of(entry, "variables"), facts_of(entry, "options"), text_of(entry, "launcher"),
         text_of(entry, "fingerprint"), texts_of(entry, "scope")});
  }
  if (const Json& code = field(json, "exit_code"); !code.is_null()) run.exit_code = code.get<int>();
  run.stopped_early = value_or<bool>(json, "stopped_early");
  // A run that does not say may have had one.
  run.had_baseline = value_or(json, "had_baseline", true);
  run.seconds = value_or<double>(json, "seconds");
  run.untested = texts_of(json, "untested");
  run.resumed = value_or<int64_t>(json, "resumed");
  return run;
}

Interval read_interval(const Json& json) {
  const Interval values{required(json, "first").get<int64_t>(),
                        required(json, "last").get<int64_t>()};
  if (values.first < 0 || values.first > values.last || values.last > kLargestAxisValue)
    throw InputError("this is damaged: " + in_quotes(dump(json, -1)) + " is not a range");
  return values;
}

Region read_region(const Json& json) {
  const std::string kind = text_of(json, "kind");
  const auto* const found = std::ranges::find(kRegionKindNames, kind);
  if (found == kRegionKindNames.end())
    throw InputError("unknown kind of region " + in_quotes(kind));
  Region region{static_cast<RegionKind>(found - kRegionKindNames.begin()), read_interval(json),
                value_or<int64_t>(json, "modulus", 1)};
  if (region.modulus < 1 || region.modulus > kLargestModulus)
    throw InputError("this is damaged: a modulus is " + with_commas(region.modulus));
  for (const Json& run : field(json, "residues")) region.residues.push_back(read_interval(run));
  return region;
}

SearchRecord read_search(const Json& json, const ResultIndex& index, const FailurePolicy& policy) {
  SearchRecord search;
  search.implementation = required(json, "impl").get<std::string>();
  search.axis = &axis_named(required(json, "axis").get<std::string>());
  const Json& axes = required(json, "case");
  search.axes = read_axes(axes);
  search.axis->set_in(search.axes, -1);
  for (const std::string& name : texts_of(axes, "inputs"))
    assign(search.inputs.emplace_back(), parse_value(axis_named("inputs"), name));
  search.first = required(required(json, "range"), "first").get<int64_t>();
  search.last = required(required(json, "range"), "last").get<int64_t>();
  for (const Json& probe : field(json, "probes")) {
    const Verdict verdict = read_verdict(required(probe, "verdict"));
    search.probes.push_back({required(probe, "value").get<int64_t>(), verdict,
                             value_or<int64_t>(probe, "tries", 1),
                             value_or<int64_t>(probe, "failures", policy.fails(verdict) ? 1 : 0)});
  }
  for (const Json& region : field(json, "regions")) search.regions.push_back(read_region(region));
  for (const Json& entry : field(json, "failing")) {
    const Interval values = read_interval(entry);
    search.failing.push_back({values.first, values.last, {}, value_or<bool>(entry, "inferred")});
    if (field(json, "regions").is_null()) search.regions.push_back({RegionKind::solid, values});
  }
  note_good_before(search.probes, search.failing);
  if (const Json& finding = field(json, "needle"); !finding.is_null())
    search.needle = read_needle_finding(finding);
  search.max_modulus = value_or<int64_t>(json, "max_modulus", 1);
  search.cut_short = value_or<bool>(json, "cut_short");
  if (!search.failing.empty()) {
    if (const Result* first = index.deciding(search, search.failing.front().first))
      search.first_failure = *first;
  }
  const auto untested = std::ranges::find_if_not(search.probes, is_tested, &Probe::verdict);
  if (untested != search.probes.end()) {
    const Result* result = index.deciding(search, untested->value);
    search.untested_reason = value_or<std::string>(
        json, "untested_reason", result != nullptr ? result->message : "there is no such case");
  }
  return search;
}

/// Runs `body`, and names `where` in any error of JSON's or of ours.
template <typename Body>
auto reading(const std::string& where, Body&& body) {
  try {
    return located_at(where, body);
  } catch (const Json::exception& error) {
    const std::string_view text = error.what();
    throw InputError(where, "this is damaged: " + std::string(text.substr(text.find("] ") + 2)));
  }
}

std::ifstream open_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::error_code error;
  if (!file || !fs::is_regular_file(path, error))
    throw InputError(path.string(), "cannot read this file");
  return file;
}

Json read_document(const fs::path& path) {
  std::ifstream file = open_file(path);
  const std::string text{std::istreambuf_iterator<char>(file), {}};
  return reading(path.string(), [&] {
    Json json = Json::parse(text);
    const auto version = required(json, "format_version").get<int64_t>();
    if (version > kFormatVersion) {
      throw InputError("this is format " + std::to_string(version) + ", and this attndiff reads " +
                       "up to format " + std::to_string(kFormatVersion) + "; use a newer attndiff");
    }
    return json;
  });
}

struct Line {
  int64_t number;
  int64_t offset;
  std::string text;
  Result result{};
  std::exception_ptr damage = nullptr;
};

/// Parsing is most of the time that a report takes, so lines are read side by side.
void visit_lines(const fs::path& path, std::vector<Line>& lines, const ResultVisitor& visit) {
  parallel_for(std::ssize(lines), [&](int64_t i) {
    Line& line = lines[i];
    try {
      line.result = parse_result(line.text, path.string() + ":" + std::to_string(line.number));
    } catch (const InputError&) {
      line.damage = std::current_exception();
    }
  });
  for (Line& line : lines) {
    if (line.damage) std::rethrow_exception(line.damage);
    visit(std::move(line.result), line.offset);
  }
  lines.clear();
}

}  // namespace

Result parse_result(const std::string& line, const std::string& where) {
  return reading(where, [&] { return read_result(Json::parse(line)); });
}

void for_each_result(const StoredRun& run, const ResultVisitor& visit) {
  const fs::path path = run.folder / "results.jsonl";
  std::ifstream file = open_file(path);
  std::vector<Line> batch;
  int64_t number = 0;
  int64_t offset = 0;
  for (std::string text; std::getline(file, text); offset += std::ssize(text) + 1) {
    ++number;
    // A line is written with its newline, so one without it was cut short.
    if (file.eof() && !run.finished()) break;
    if (!trimmed(text).empty()) batch.push_back({number, offset, text});
    if (batch.size() == kLinesInBatch) visit_lines(path, batch, visit);
  }
  if (file.bad()) throw InputError(path.string(), "cannot read this file");
  visit_lines(path, batch, visit);
}

FailurePolicy StoredRun::policy() const {
  FailurePolicy policy;
  for (const std::string& name : record.fail_on) policy.fail_on(name);
  return policy;
}

const ImplementationRecord* StoredRun::implementation(const std::string& name) const {
  const auto found = std::ranges::find(record.implementations, name, &ImplementationRecord::name);
  return found == record.implementations.end() ? nullptr : &*found;
}

StoredRun load_record(const fs::path& folder) {
  std::error_code error;
  const fs::path record_file = folder / "run.json";
  if (!fs::exists(record_file, error)) {
    throw InputError(folder.string(), fs::is_directory(folder, error)
                                          ? "this is not a results folder: it has no run.json"
                                          : "there is no such results folder");
  }
  StoredRun run;
  run.folder = folder;
  const Json record = read_document(record_file);
  run.record = reading(record_file.string(), [&] { return read_record(record); });
  located_at(record_file.string(), [&] { return run.policy(); });
  return run;
}

StoredRun load_run(const fs::path& folder) {
  StoredRun run = load_record(folder);
  for_each_result(run, [&](Result&& result, int64_t) { run.results.push_back(std::move(result)); });

  std::error_code error;
  const fs::path search_file = folder / "bisect.json";
  if (!run.is_bisection() || (!run.finished() && !fs::exists(search_file, error))) return run;
  const ResultIndex index(run.results);
  const Json searches = read_document(search_file);
  reading(search_file.string(), [&] {
    for (const Json& search : required(searches, "searches"))
      run.searches.push_back(read_search(search, index, run.policy()));
  });
  return run;
}

}  // namespace attndiff
