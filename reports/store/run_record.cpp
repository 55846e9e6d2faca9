#include "reports/store/run_record.hpp"

#include "reports/store/format_version.hpp"

namespace attndiff {
namespace run_fields {
namespace {

using namespace codec;

constexpr auto kFacts = null_unless(
    [](const Facts& facts) { return !facts.empty(); },
    map_of(Codec{kPlain.write,
                 [](const JsonValue& json, std::string& text) { text = json.spelling; }}));

constexpr auto kShard =
    checked(object_of([](auto& json, auto& shard) {
              json.required("index", shard.index);
              json.required("count", shard.count);
              json.required("all_cases", shard.all_cases);
              json.field("all_cases_hash", shard.all_cases_hash);
              json.field("all_ids_sum", shard.all_ids_sum);
              json.field("named_by_impl", shard.named_by_impl);
            }),
            [](const ShardRecord& shard) {
              if (shard.index < 1 || shard.index > shard.count)
                throw InputError("this is damaged: there is no shard " + shard.text());
            });

constexpr auto kImplementation = object_of([](auto& json, auto& record) {
  json.field("name", record.name);
  json.field("path", record.path);
  json.derived("loaded", [&] { return record.problem.empty(); });
  json.field("problem", record.problem);
  json.field("version", record.version);
  json.field("gpu", record.gpu);
  json.field("rounding", record.rounding);
  json.field("promises", record.promises);
  json.field("scope", record.scope);
  json.field("gpu_facts", record.gpu_facts, kFacts);
  json.field("libraries", record.libraries, kFacts);
  json.field("variables", record.variables, kFacts);
  json.field("options", record.options, kFacts);
  json.field("launcher", record.launcher);
  json.field("fingerprint", record.fingerprint);
});

constexpr auto kEnvironment = object_of([](auto& json, auto& run) {
  json.field("host", run.host, kFacts);
  json.field("gpu", run.gpu, kFacts);
});

constexpr auto kRun = object_of([](auto& json, auto& run) {
  format_version_field(json);
  json.field("attndiff_version", run.attndiff_version, null_means(""));
  json.field("inputs_revision", run.inputs_revision, null_means(1));
  json.required("command", run.command);
  json.field("suite", run.suite);
  json.field("started", run.started);
  json.field("working_folder", run.working_folder);
  json.derived("finished", [&] { return run.exit_code.has_value(); });
  json.field("exit_code", run.exit_code, kOptional);
  json.field("stopped_early", run.stopped_early);
  // A run that does not say may have had one.
  json.field("had_baseline", run.had_baseline, null_means(true));
  json.field("untested", run.untested);
  json.field("seconds", run.seconds);
  json.field("resumed", run.resumed);
  json.field("cases", run.cases);
  json.field("cases_hash", run.cases_hash);
  json.field("shard", run.shard, optional_of(kShard));
  json.field("merged_shards", run.merged_shards);
  json.field("fail_on", run.fail_on);
  json.field("min_tested", run.min_tested, kOptional);
  json.field_if(run.fail_slower.has_value(), "fail_slower", run.fail_slower, kOptional);
  json.field("settings", run.settings, kFacts);
  json.field("environment", run, kEnvironment);
  json.field("implementations", run.implementations, list_of(kImplementation));
});

}  // namespace
}  // namespace run_fields

std::string fact_named(const Facts& facts, const std::string& name) {
  for (const auto& [key, value] : facts) {
    if (key == name) return value;
  }
  return {};
}

std::string run_json(const RunRecord& run) {
  return dump(run_fields::kRun.write(run), 2) + "\n";
}

RunRecord parse_run_json(const std::string& text) {
  RunRecord run;
  run_fields::kRun.read(JsonDocument(text).root(), run);
  return run;
}

}  // namespace attndiff
