#include "harness/audit/spool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>
#include <set>

#include "cases/text.hpp"
#include "harness/audit/audit_extension.hpp"
#include "reports/store/json_fields.hpp"
#include "reports/store/result_line.hpp"
#include "reports/store/whole_file.hpp"

namespace attndiff::audit {
namespace {

constexpr const char* kResultsEnding = ".jsonl";
/// python/attndiff/auditing/tally.py writes it.
constexpr const char* kTallyEnding = ".json";

struct Unjudged {
  std::string name;
  std::string reason;
  CallPlace place;
};

struct Tally {
  int64_t judged = 0;
  int64_t failed = 0;
  bool is_waiting = false;
  std::vector<std::string> troubles;
  std::vector<SeenFunction> functions;
  std::vector<Unjudged> unjudged;
};

constexpr auto kSeenFunctionFields = codec::object_of([](auto& json, auto& function) {
  json.required("name", function.record.name);
  json.field("function", function.record.path);
  json.field("version", function.record.version);
  json.field("gpu", function.record.gpu);
  json.field("adapters", function.adapters);
  json.field("python", function.python);
});

constexpr auto kUnjudgedFields = codec::object_of([](auto& json, auto& calls) {
  json.required("name", calls.name);
  json.required("reason", calls.reason);
  json.field("function", calls.place.function);
  json.field("call", calls.place.call);
  json.field("layer", calls.place.layer, codec::kOptional);
  json.field("count", calls.place.count);
});

constexpr auto kTallyFields = codec::object_of([](auto& json, auto& tally) {
  json.field("judged", tally.judged);
  json.field("failed", tally.failed);
  json.field("waiting", tally.is_waiting);
  json.field("troubles", tally.troubles);
  json.field("functions", tally.functions, codec::list_of(kSeenFunctionFields));
  json.field("unjudged", tally.unjudged, codec::list_of(kUnjudgedFields));
});

Tally read_tally(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const std::string text{std::istreambuf_iterator<char>(file), {}};
  Tally tally;
  located_at(path, [&] { kTallyFields.read(JsonDocument(text).root(), tally); });
  return tally;
}

std::map<int64_t, Result> read_spooled_results(const std::string& path) {
  std::map<int64_t, Result> by_call;
  std::ifstream file(path, std::ios::binary);
  // A line without its newline was cut short.
  for (std::string line; std::getline(file, line) && !file.eof();) {
    Result result = located_at(path, [&] { return parse_result(line, &audit_extension()); });
    const int64_t call = place_of(result).call;
    by_call.insert_or_assign(call, std::move(result));
  }
  return by_call;
}

void add_process(const std::string& stem, int64_t process, Spool& spool) {
  Tally tally = read_tally(stem + kTallyEnding);
  int64_t kept = 0;
  int64_t kept_failures = 0;
  const size_t first = spool.results.size();
  for (auto& [call, result] : read_spooled_results(stem + kResultsEnding)) {
    ++kept;
    kept_failures += always_fails(result.verdict) ? 1 : 0;
    bool& is_stored = place_of(result).is_stored;
    is_stored = is_stored && spool.stored_call.empty();
    if (is_stored) spool.stored_call = stem + kStoredCallEnding;
    spool.results.push_back(std::move(result));
  }
  for (Unjudged& calls : tally.unjudged) {
    Result& result = spool.results.emplace_back();
    result.implementation = calls.name;
    result.verdict = Verdict::unsupported;
    result.message = counted(calls.place.count, "call") + ": " + calls.reason;
    attach(result, std::move(calls.place));
  }
  for (Result& result : std::span(spool.results).subspan(first)) place_of(result).process = process;
  // A process that was killed has results that its tally does not count yet.
  spool.judged += std::max(tally.judged, kept);
  spool.failed += std::max(tally.failed, kept_failures);
  spool.cut_short += tally.is_waiting ? 1 : 0;
  spool.troubles.insert(spool.troubles.end(), tally.troubles.begin(), tally.troubles.end());
  for (const SeenFunction& function : tally.functions)
    spool.functions.try_emplace(function.record.name, function);
}

}  // namespace

void spool_result(const std::string& stem, const Result& result) {
  const std::string path = stem + kResultsEnding;
  const std::string line = result_line(result) + "\n";
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  const int error = file < 0 ? errno : write_all(file, line);
  if (file >= 0) close(file);
  if (error != 0) throw_write_error(error, path);
}

Spool read_spool(const std::filesystem::path& folder) {
  std::set<std::string> stems;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder)) {
    if (file.extension() == kTallyEnding) stems.insert(folder / file.stem());
  }
  Spool spool;
  int64_t process = 0;
  for (const std::string& stem : stems) add_process(stem, process++, spool);
  return spool;
}

}  // namespace attndiff::audit
