#include "reports/store/run_record.hpp"

#include "reports/store/json.hpp"

namespace attndiff {
namespace {

Json facts_json(const Facts& facts) {
  Json object;
  for (const auto& [name, value] : facts) object[name] = value;
  return object;
}

Json shard_json(const ShardRecord& shard) {
  return {{"index", shard.index},
          {"count", shard.count},
          {"all_cases", shard.all_cases},
          {"all_cases_hash", shard.all_cases_hash},
          {"all_ids_sum", shard.all_ids_sum},
          {"named_by_impl", shard.named_by_impl}};
}

}  // namespace

std::string fact_named(const Facts& facts, const std::string& name) {
  for (const auto& [key, value] : facts) {
    if (key == name) return value;
  }
  return {};
}

std::string run_json(const RunRecord& run) {
  Json implementations = Json::array();
  for (const ImplementationRecord& record : run.implementations) {
    implementations.push_back({{"name", record.name},
                               {"path", record.path},
                               {"loaded", record.problem.empty()},
                               {"problem", record.problem},
                               {"version", record.version},
                               {"gpu", record.gpu},
                               {"rounding", record.rounding},
                               {"promises", record.promises},
                               {"scope", record.scope},
                               {"gpu_facts", facts_json(record.gpu_facts)},
                               {"libraries", facts_json(record.libraries)},
                               {"variables", facts_json(record.variables)},
                               {"options", facts_json(record.options)},
                               {"launcher", record.launcher},
                               {"fingerprint", record.fingerprint}});
  }
  return dump({{"format_version", kFormatVersion},
               {"attndiff_version", run.attndiff_version},
               {"inputs_revision", run.inputs_revision},
               {"command", run.command},
               {"suite", run.suite},
               {"started", run.started},
               {"working_folder", run.working_folder},
               {"finished", run.exit_code.has_value()},
               {"exit_code", run.exit_code ? Json(*run.exit_code) : Json()},
               {"stopped_early", run.stopped_early},
               {"had_baseline", run.had_baseline},
               {"untested", run.untested},
               {"seconds", run.seconds},
               {"resumed", run.resumed},
               {"cases", run.cases},
               {"cases_hash", run.cases_hash},
               {"shard", run.shard ? shard_json(*run.shard) : Json()},
               {"merged_shards", run.merged_shards},
               {"fail_on", run.fail_on},
               {"min_tested", run.min_tested ? Json(*run.min_tested) : Json()},
               {"settings", facts_json(run.settings)},
               {"environment", {{"host", facts_json(run.host)}, {"gpu", facts_json(run.gpu)}}},
               {"implementations", implementations}},
              2) +
         "\n";
}

}  // namespace attndiff
